#include "kernels/contraction/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "support/error.h"
#include "support/numeric.h"

namespace ocl::kernels {
namespace {

using ir::Target;

using Ratings = std::span<const RatedTile>;

// The cost model counts multiply-adds of one compute unit.
constexpr double kTileOverhead = 32;  // as so much more depth
constexpr double kMatrixTileOverhead = 256;
constexpr double kSecondKernelCost = 1'500'000;
constexpr double kCostPerPartialSum = 100;
constexpr int64_t kShallowestSplit = 128;
constexpr int64_t kMostPartialSums = 64 << 20;  // a small card has no room for more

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
                       (tile.uses_matrix_unit() ? kMatrixTileOverhead : kTileOverhead);
  const double speed = rated.speed / 100.0 * std::sqrt(std::sqrt(occupancy));
  const double tiles = rounds * tile.rows * tile.columns * depth / speed;
  if (splits == 1) return tiles;
  const auto partial_sums = static_cast<double>(size.batches * size.rows * size.columns * splits);
  return tiles + kSecondKernelCost + kCostPerPartialSum * partial_sums / target.compute_units;
}

std::optional<Tiling> choose_for_gpu(const Target& target, const Extents& size, Factors factors,
                                     Ratings ratings) {
  std::optional<Tiling> best;
  double best_cost = std::numeric_limits<double>::infinity();
  for (const RatedTile& listed : ratings) {
    const RatedTile rated = adapt(listed, target, factors);
    if (rated.speed == 0 || !fits(rated.tile, target, factors)) continue;
    const int64_t fewest = splits_for_loop_limit(target, rated.tile, size.depth);
    const int64_t most =
        std::max(fewest, std::min({size.depth / kShallowestSplit, 4 * int64_t{target.compute_units},
                                   kMostPartialSums / (size.batches * size.rows * size.columns)}));
    for (int64_t splits = fewest; splits <= most; splits += 1 + splits / 4) {
      const double cost = gpu_cost(target, size, rated, splits);
      if (cost < best_cost) {
        best = {rated.tile, splits};
        best_cost = cost;
      }
    }
  }
  return best;
}

std::optional<Tiling> choose_for_cpu(const Target& target, const Extents& size, Factors factors,
                                     Ratings ratings) {
  constexpr int64_t kTilesPerCore = 2;
  constexpr int64_t kWorkPerTile = 1 << 20;
  if (ratings.empty()) return std::nullopt;
  const Tile tile = adapt(std::ranges::max(ratings, {}, &RatedTile::speed), target, factors).tile;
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
  return Tiling{tile, splits, round_up(ceil_div(size.rows, down), tile.item_rows),
                round_up(ceil_div(size.columns, across), int64_t{2} * tile.item_columns)};
}

}  // namespace

Tiling choose_tiling(const Target& target, const Extents& extents, Factors factors, Ratings tuned) {
  const auto choose = target.is_cpu() ? choose_for_cpu : choose_for_gpu;
  std::optional<Tiling> tiling = choose(target, extents, factors, tuned);
  if (!tiling) tiling = choose(target, extents, factors, default_tiles(target, factors));
  if (!tiling) fail<Unsupported>("no matrix tile fits the device");
  return *tiling;
}

}  // namespace ocl::kernels
