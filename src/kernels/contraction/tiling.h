#pragma once

#include "kernels/tuning/gemm_tiles.h"

namespace ocl::kernels {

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

// Picks among the `tuned` tiles, or among the defaults if none of those fits.
Tiling choose_tiling(const ir::Target& target, const Extents& extents, Factors factors,
                     std::span<const RatedTile> tuned = {});

}  // namespace ocl::kernels
