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
  double speed;        // relative, on a full device
  int groups_to_fill;  // one compute unit
};

// Rated on an H200.
constexpr RatedTile kGpuTiles[] = {
    // Portable.
    {{128, 128, 8, 16, 8}, 1.03, 4},
    {{128, 128, 16, 8, 8}, 1.0, 2},
    {{128, 128, 8, 8, 8}, 0.92, 2},
    {{64, 128, 8, 8, 8}, 0.9, 4},
    {{128, 64, 8, 8, 8}, 0.9, 4},
    {{64, 64, 16, 4, 4}, 0.65, 2},
    {{32, 32, 16, 4, 4}, 0.4, 8},
    // On tensor cores.
    {{128, 128, 32, 8, 16, 3}, 8.6, 2},
    {{64, 128, 64, 8, 8, 2}, 7.6, 4},
    {{128, 128, 32, 8, 8, 3}, 7.5, 2},
    {{64, 128, 32, 4, 8, 3}, 6.4, 4},
    {{128, 64, 32, 4, 8, 3}, 6.4, 4},
    {{64, 64, 32, 4, 8, 4}, 6.0, 8},
};

// The cost model counts multiply-adds of one compute unit.
constexpr double kTileOverhead = 32;  // as so much more depth
constexpr double kTensorCoreTileOverhead = 256;
constexpr double kSecondKernelCost = 600'000;
constexpr double kCostPerPartialSum = 100;
constexpr int64_t kShallowestSplit = 128;

int sum_bytes(Factors factors) { return std::max(byte_size(factors.dtype), 4); }

bool fits(const Tile& tile, const Target& target, Factors factors) {
  if (tile.gpu_group_size() > target.max_group_size) return false;
  if (tile.uses_tensor_cores() != has_tensor_cores(target, factors.dtype)) return false;
  const int sums = tile.item_rows * tile.item_columns;
  const int64_t slabs = int64_t{tile.depth} * (tile.rows + tile.columns);
  if (tile.uses_tensor_cores()) {
    // Elements that are loaded one by one wait in registers, beside the sums.
    return tile.stages * slabs * byte_size(factors.dtype) <= target.local_memory_bytes &&
           (factors.has_long_runs || sums + slabs / tile.gpu_group_size() <= 96);
  }
  constexpr int64_t kPadding = 8;
  // Only NVIDIA's GPUs are known to have the registers for 128 sums. Even 64 are too many if they
  // have 8 bytes each, or where the driver limits loops.
  const int most_sums =
      sum_bytes(factors) > 4 || target.faults.loop_limit > 0 ? 16 : (target.inline_ptx ? 128 : 64);
  return sums <= most_sums &&
         2 * (slabs + tile.depth * kPadding) * sum_bytes(factors) <= target.local_memory_bytes;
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
  const double occupancy = std::min(1.0, rounds / rated.groups_to_fill);
  const double depth = static_cast<double>(ceil_div(size.depth, splits)) +
                       (tile.uses_tensor_cores() ? kTensorCoreTileOverhead : kTileOverhead);
  const double tiles =
      rounds * tile.rows * tile.columns * depth / (rated.speed * std::sqrt(std::sqrt(occupancy)));
  if (splits == 1) return tiles;
  const auto partial_sums = static_cast<double>(size.batches * size.rows * size.columns * splits);
  return tiles + kSecondKernelCost + kCostPerPartialSum * partial_sums / target.compute_units;
}

Tiling choose_for_gpu(const Target& target, const Extents& size, Factors factors) {
  Tiling best = {};
  double best_cost = std::numeric_limits<double>::infinity();
  for (const RatedTile& rated : kGpuTiles) {
    if (!fits(rated.tile, target, factors)) continue;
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

Tiling choose_for_cpu(const Target& target, const Extents& size, Factors factors) {
  constexpr int64_t kTilesPerCore = 2;
  constexpr int64_t kWorkPerTile = 1 << 20;
  constexpr int kCacheLine = 64;
  // Two vectors by 6 rows fill 16 registers; with AVX-512 it is one vector by 12.
  const Tile tile = {192, 256, 1024 / sum_bytes(factors), target.vector_lanes >= 16 ? 12 : 6,
                     kCacheLine / sum_bytes(factors)};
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

bool has_tensor_cores(const Target& target, ir::DType dtype) {
  return target.ptx_matrix && is_narrow_float(dtype);
}

std::vector<Tile> gpu_tiles(const Target& target, Factors factors) {
  std::vector<Tile> tiles;
  for (const RatedTile& rated : kGpuTiles) {
    if (fits(rated.tile, target, factors)) tiles.push_back(rated.tile);
  }
  return tiles;
}

Tiling choose_tiling(const Target& target, const Extents& extents, Factors factors) {
  return (target.is_cpu() ? choose_for_cpu : choose_for_gpu)(target, extents, factors);
}

}  // namespace ocl::kernels
