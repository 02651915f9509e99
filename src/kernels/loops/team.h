#pragma once

#include "kernels/reduction/reducers.h"

namespace ocl::kernels {

// The work-items of a group that share a row: a power of two of them. In local memory, neighbouring
// members are `spacing` apart.
struct Team {
  int group_size;
  ir::Value size;
  ir::Value member;
  ir::Value spacing;

  // Gives every member the merger of all their states. The whole group must get here.
  ir::Values merge(const Reducer& reducer, const ir::Values& own) const;
};

// Every value with `lanes` lanes.
ir::Values stretch(ir::Values values, int lanes);
// A state of vectors, merged into one of scalars.
ir::Values merge_lanes(const Reducer& reducer, const ir::Values& state);

}  // namespace ocl::kernels
