#pragma once

#include "kernels/loops/reducers.h"

namespace ocl::kernels {

// The work-items of a group that share a row: a power of two of them. The local_ids of neighbouring
// members are `spacing` apart, which is a power of two as well.
struct Team {
  int group_size;
  ir::Value size;
  ir::Value member;
  ir::Value spacing;
  int subgroup_width = 0;  // those in one subgroup merge by shuffles, the rest in local memory

  // Gives every member the merger of all their states. The whole group must get here.
  ir::Values merge(const Reducer& reducer, const ir::Values& own) const;

 private:
  ir::Values merge_in_subgroup(const Reducer& reducer, ir::Values state) const;
  ir::Values merge_in_memory(const Reducer& reducer, const ir::Values& own, int most_members) const;
};

// Every value with `lanes` lanes.
ir::Values stretch(ir::Values values, int lanes);
// A state of vectors, merged into one of scalars.
ir::Values merge_lanes(const Reducer& reducer, const ir::Values& state);

}  // namespace ocl::kernels
