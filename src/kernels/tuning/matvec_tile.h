#pragma once

#include "ir/target.h"

namespace ocl::kernels {

// A work-group's share of a quantized matrix-vector product on a GPU.
struct MatvecTile {
  int columns;
  int group_size;

  static MatvecTile default_for(const ir::Target& target) {
    return {target.has_few_registers() ? 4 : 8, 128};
  }
  bool operator==(const MatvecTile&) const = default;
};

// Those that the kernel was written for.
inline constexpr MatvecTile kMatvecTiles[] = {{8, 128}, {8, 64}, {8, 256},
                                              {4, 128}, {4, 64}, {4, 256}};

}  // namespace ocl::kernels
