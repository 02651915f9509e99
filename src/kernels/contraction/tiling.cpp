#include "kernels/contraction/tiling.h"

#include <cmath>
#include <limits>

#include "support/error.h"
#include "support/numeric.h"

namespace ocl::kernels {
namespace {

using ir::Target;

struct RatedTile {
  Tile tile;
  double speed;  // relative, on a full device
};

constexpr RatedTile kGpuTiles[] = {
    {{128, 128, 8, 16, 8}, 1.03}, {{128, 128, 16, 8, 8}, 1.0}, {{128, 128, 8, 8, 8}, 0.92},
    {{64, 128, 8, 8, 8}, 0.9},    {{128, 64, 8, 8, 8}, 0.9},   {{64, 64, 16, 4, 4}, 0.65},
    {{32, 32, 16, 4, 4}, 0.4},
};

// The cost model counts multiply-adds of one compute unit.
constexpr double kItemsToFillComputeUnit = 512;
constexpr double kTileOverheadInDepth = 32;
constexpr double kSecondKernelCost = 600'000;
constexpr double kCostPerPartialSum = 100;
constexpr int64_t kShallowestSplit = 128;

bool fits(const Tile& tile, const Target& target, int element_bytes) {
  constexpr int kPadding = 8;
  const int local_bytes = 2 * tile.depth * (tile.rows + tile.columns + kPadding) * element_bytes;
  // 64 accumulators need a GPU's registers, and are too many for 8-byte elements or a loop limit.
  const bool is_heavy = tile.item_rows * tile.item_columns > 16;
  return tile.gpu_group_size() <= target.max_group_size &&
         local_bytes <= target.local_memory_bytes &&
         !(is_heavy && (element_bytes > 4 || target.faults.loop_limit > 0));
}

// Assumes that the driver unrolls nothing.
int64_t splits_for_loop_limit(const Target& target, const Tile& tile, int64_t depth) {
  if (target.faults.loop_limit == 0) return 1;
  const int iterations_per_depth = 2 * tile.item_rows * tile.item_columns;
  const int64_t steps = target.faults.loop_limit / iterations_per_depth / tile.depth;
  return ceil_div(depth, std::max<int64_t>(steps, 1) * tile.depth);
}

double gpu_cost(const Target& target, const Extents& size, const RatedTile& rated, int64_t splits) {
  const Tile& tile = rated.tile;
  const int64_t groups =
      size.batches * ceil_div(size.rows, tile.rows) * ceil_div(size.columns, tile.columns) * splits;
  const auto rounds = static_cast<double>(ceil_div(groups, target.compute_units));
  const double occupancy = std::min(1.0, rounds * tile.gpu_group_size() / kItemsToFillComputeUnit);
  const double depth = static_cast<double>(ceil_div(size.depth, splits)) + kTileOverheadInDepth;
  const double tiles =
      rounds * tile.rows * tile.columns * depth / (rated.speed * std::pow(occupancy, 0.3));
  if (splits == 1) return tiles;
  const auto partial_sums = static_cast<double>(size.batches * size.rows * size.columns * splits);
  return tiles + kSecondKernelCost + kCostPerPartialSum * partial_sums / target.compute_units;
}

Tiling choose_for_gpu(const Target& target, const Extents& size, int element_bytes) {
  Tiling best = {};
  double best_cost = std::numeric_limits<double>::infinity();
  for (const RatedTile& rated : kGpuTiles) {
    if (!fits(rated.tile, target, element_bytes)) continue;
    const int64_t fewest = splits_for_loop_limit(target, rated.tile, size.depth);
    const int64_t most = std::max(fewest, std::min<int64_t>(size.depth / kShallowestSplit,
                                                            4 * int64_t{target.compute_units}));
    for (int64_t splits = fewest; splits <= most; splits += 1 + splits / 4) {
      const double cost = gpu_cost(target, size, rated, splits);
      if (cost < best_cost) {
        best = {rated.tile, splits};
        best_cost = cost;
      }
    }
  }
  require<Unsupported>(best.tile.rows > 0, "no matrix tile fits the device");
  return best;
}

Tiling choose_for_cpu(const Target& target, const Extents& size, int element_bytes) {
  constexpr int64_t kTilesPerCore = 2;
  constexpr int64_t kWorkPerTile = 1 << 20;
  constexpr int kCacheLine = 64;
  // Two vectors by 6 rows fill 16 registers; with AVX-512 it is one vector by 12.
  const Tile tile = {192, 256, 1024 / std::max(element_bytes, 4),
                     target.vector_lanes >= 16 ? 12 : 6, kCacheLine / std::max(element_bytes, 4)};
  const int64_t work = size.batches * size.rows * size.columns * size.depth;
  const int64_t wanted =
      std::min(kTilesPerCore * target.compute_units, ceil_div(work, kWorkPerTile));

  int64_t down = ceil_div(size.rows, tile.rows);
  int64_t across = ceil_div(size.columns, tile.columns);
  int64_t splits = 1;
  while (size.batches * down * across * splits < wanted) {
    const int64_t rows = size.rows / down;
    const int64_t columns = size.columns / across;
    if (size.depth / splits > 4 * std::max({rows, columns, int64_t{tile.depth}})) {
      ++splits;
    } else {
      ++(columns >= rows ? across : down);
    }
  }
  return {tile, splits, round_up(ceil_div(size.rows, down), tile.item_rows),
          round_up(ceil_div(size.columns, across), tile.item_columns)};
}

}  // namespace

std::vector<Tile> gpu_tiles(const Target& target, int element_bytes) {
  std::vector<Tile> tiles;
  for (const RatedTile& rated : kGpuTiles) {
    if (fits(rated.tile, target, element_bytes)) tiles.push_back(rated.tile);
  }
  return tiles;
}

Tiling choose_tiling(const Target& target, const Extents& extents, int element_bytes) {
  return (target.is_cpu() ? choose_for_cpu : choose_for_gpu)(target, extents, element_bytes);
}

}  // namespace ocl::kernels
