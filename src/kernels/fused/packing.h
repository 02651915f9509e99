#pragma once

#include "kernels/fused/loop_nest.h"

// Packed weights and their scales are read at a quotient or a remainder of the position. That is
// not linear, yet an aligned run of positions needs just one short run of elements.
namespace ocl::kernels::fused {

// In a run that starts at a multiple of its length, a lane's index is this far from the first's.
struct Packing {
  int shift = 0;
  int mask = 0;

  int offset(int lane) const { return lane >> shift & mask; }
  auto operator<=>(const Packing&) const = default;
};

// For runs of up to 16 positions along a dimension of the nest.
std::optional<Packing> find_packing(const Program& program, const LoopNest& nest, NodeId index,
                                    size_t dim);

}  // namespace ocl::kernels::fused
