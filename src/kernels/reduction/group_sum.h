#pragma once

#include <functional>

#include "ir/statements.h"

namespace ocl::kernels {

// Adds up each of `values` over a work-group whose size is a power of two, in a fixed order. Then
// `finish` is called once for each, with its number and its sum. Only in a kernel's outermost
// block. With a `subgroup_width` of 0 it takes local memory for all the values of all work-items.
// Their count is a power of two.
void sum_over_group(const ir::Values& values, int group_size, int subgroup_width,
                    const std::function<void(ir::Value which, ir::Value sum)>& finish);

}  // namespace ocl::kernels
