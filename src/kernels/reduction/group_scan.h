#pragma once

#include "kernels/loops/reducers.h"

namespace ocl::kernels {

// An exclusive scan of one value for each work-item of a group. It is made in a kernel's outermost
// block, and there must be a barrier between two uses.
class GroupScan {
 public:
  static constexpr int kSmallestGroup = 16;

  // With a `subgroup_width` of 0, all goes through local memory.
  GroupScan(int group_size, int subgroup_width, const Reducer& reducer, ir::DType dtype);

  ir::Value identity() const { return identity_; }
  ir::Value combine(ir::Value a, ir::Value b) const { return reducer_.combine({a}, {b})[0]; }
  // Of the work-items before this one.
  ir::Value total_before(ir::Value own) const;

 private:
  ir::Value scan_by_shuffles(ir::Value total) const;
  ir::Value scan_in_memory(ir::Value own) const;

  int group_size_;
  int subgroup_width_;
  const Reducer& reducer_;
  ir::Value identity_;
  ir::Value totals_;  // each team's start with a slot for the identity
};

}  // namespace ocl::kernels
