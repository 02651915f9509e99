#pragma once

#include <cstdint>
#include <vector>

#include "ir/target.h"
#include "ir/types.h"

namespace ocl::kernels {

// The part of the result that a work-group computes, and how.
struct Tile {
  int32_t rows;
  int32_t columns;
  int32_t depth;  // taken in one step
  // What one work-item keeps in registers.
  int32_t item_rows;
  int32_t item_columns;
  // Steps in flight, for a tile on tensor cores; 0 for a portable one.
  int32_t stages = 0;

  bool uses_tensor_cores() const { return stages > 0; }

  int gpu_group_size() const { return (rows / item_rows) * (columns / item_columns); }
};

struct Tiling {
  Tile tile;
  // Above 1, that many groups each sum a share of the depth, and a second kernel adds their sums.
  int64_t splits = 1;
  // A CPU's tiles shrink to these, to share the work evenly. 0: the tile's own.
  int64_t used_rows = 0;
  int64_t used_columns = 0;
};

struct Extents {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// How a product's factors lie in memory.
struct Factors {
  ir::DType dtype;
  bool has_long_runs = true;  // both can be copied kTensorCoreRun elements at a time
};

constexpr int kTensorCoreRun = 8;

bool has_tensor_cores(const ir::Target& target, ir::DType dtype);

// The GPU tiles that suit these factors and that `target` can run.
std::vector<Tile> gpu_tiles(const ir::Target& target, Factors factors);

Tiling choose_tiling(const ir::Target& target, const Extents& extents, Factors factors);

}  // namespace ocl::kernels
