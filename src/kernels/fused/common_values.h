#pragma once

#include "kernels/fused/loop_nest.h"

// Value numbering with the nest's knowledge of indices. Each pass of a row program spells its
// position in its own way: a reduction reads `mask[column]`, and the pass that stores reads
// `mask[(column + n * row) % n]`. Once those loads are known to be one, so is all that is computed
// from them, and a row that is held in registers need not compute it again.
namespace ocl::kernels::fused {

// For each node, the first one that has the same value everywhere.
NodeIds common_values(const Program& program, const LoopNest& nest);

}  // namespace ocl::kernels::fused
