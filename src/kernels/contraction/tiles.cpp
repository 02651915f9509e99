#include "kernels/contraction/tiles.h"

#include <algorithm>

namespace ocl::kernels {
namespace {

using ir::Target;

// Rated on an H200.
constexpr RatedTile kGpuTiles[] = {
    // Portable.
    {{128, 128, 8, 8, 8}, 100, 2},
    {{64, 128, 8, 8, 8}, 97, 4},
    {{128, 64, 8, 8, 8}, 96, 4},
    {{64, 64, 16, 4, 4}, 65, 2},
    {{32, 32, 16, 4, 4}, 40, 8},
    // For GPUs with more registers or fewer, or whose subgroup is a whole group of 64.
    {{128, 128, 8, 16, 8}},
    {{128, 128, 16, 8, 8}},
    {{128, 64, 16, 8, 4}},
    {{64, 64, 8, 8, 4}},
    {{64, 64, 8, 8, 8}},
    {{32, 64, 16, 4, 4}},
    // On tensor cores.
    {{128, 128, 32, 8, 16, 3}, 860, 2},
    {{64, 128, 64, 8, 8, 2}, 760, 4},
    {{128, 128, 32, 8, 8, 3}, 750, 2},
    {{64, 128, 32, 4, 8, 3}, 640, 4},
    {{128, 64, 32, 4, 8, 3}, 640, 4},
    {{64, 64, 32, 4, 8, 4}, 600, 8},
    // With wgmma.
    {{128, 256, 64, 2, 64, 4}, 1370, 1},
    {{128, 192, 64, 2, 48, 5}, 1300, 1},
    {{128, 128, 64, 2, 32, 3}, 1250, 2},
    {{128, 64, 64, 2, 16, 3}, 900, 3},
    {{64, 128, 64, 2, 32, 3}, 1050, 3},
};

// In place of those with 64 sums, where they spill. Its speed is an estimate.
constexpr RatedTile kTileOfFewSums = {{128, 64, 16, 8, 4}, 80, 2};

// A row of sums is a cache line. Six of them nearly fill AVX2's registers.
constexpr RatedTile kCpuTiles[] = {
    {{192, 256, 256, 6, 16}, 100}, {{192, 256, 256, 2, 16}}, {{192, 256, 256, 4, 16}},
    {{96, 256, 128, 6, 16}},       {{384, 256, 256, 6, 16}},
};

// With AVX-512 a row takes one register.
constexpr RatedTile kWideCpuTiles[] = {
    {{192, 256, 256, 12, 16}, 100}, {{192, 256, 256, 8, 16}},  {{192, 256, 256, 16, 16}},
    {{96, 256, 128, 12, 16}},       {{384, 256, 256, 12, 16}},
};

int sum_bytes(Factors factors) { return std::max(byte_size(factors.dtype), 4); }

}  // namespace

bool has_tensor_cores(const Target& target, Factors factors) {
  return target.ptx_matrix && (is_narrow_float(factors.dtype) ||
                               (factors.dtype == ir::DType::F32 && factors.allows_tf32));
}

std::span<const RatedTile> known_tiles(const Target& target) {
  if (!target.is_cpu()) return kGpuTiles;
  return target.vector_lanes >= 16 ? kWideCpuTiles : kCpuTiles;
}

RatedTile adapt(RatedTile rated, const Target& target, Factors factors) {
  if (target.is_cpu() && sum_bytes(factors) == 8) {
    rated.tile.depth /= 2;
    rated.tile.item_columns /= 2;
  } else if (rated.tile.uses_tensor_cores() && factors.dtype == ir::DType::F32) {
    rated.tile.depth /= 2;
    rated.speed /= 2;
  } else if (target.faults.spills_large_tiles && rated.speed == 0 &&
             rated.tile == kTileOfFewSums.tile) {
    return kTileOfFewSums;
  }
  return rated;
}

bool fits(const Tile& tile, const Target& target, Factors factors) {
  if (target.is_cpu()) return true;
  if (tile.gpu_group_size() > target.max_group_size) return false;
  if (tile.uses_tensor_cores() != has_tensor_cores(target, factors)) return false;
  const int sums = tile.item_rows * tile.item_columns;
  const int64_t slabs = int64_t{tile.depth} * (tile.rows + tile.columns);
  if (tile.uses_tensor_cores()) {
    if (tile.uses_wgmma() && !is_narrow_float(factors.dtype)) return false;
    const int64_t memory =
        tile.uses_wgmma() ? target.wgmma_local_memory_bytes : target.local_memory_bytes;
    // Elements that are loaded one by one wait in registers, beside the sums.
    return tile.stages * slabs * byte_size(factors.dtype) <= memory &&
           (factors.has_long_runs ||
            sums + slabs / tile.gpu_group_size() <= (tile.uses_wgmma() ? 128 : 96));
  }
  constexpr int64_t kPadding = 8;
  // Even 64 sums are too many if they have 8 bytes each, or where the driver limits loops.
  int most_sums = target.many_registers ? 128 : (target.faults.spills_large_tiles ? 32 : 64);
  if (sum_bytes(factors) > 4 || target.faults.loop_limit > 0) most_sums = 16;
  return sums <= most_sums &&
         2 * (slabs + tile.depth * kPadding) * sum_bytes(factors) <= target.local_memory_bytes;
}

std::vector<Tile> fitting_tiles(const Target& target, Factors factors) {
  std::vector<Tile> tiles;
  for (const RatedTile& rated : known_tiles(target)) {
    const Tile tile = adapt(rated, target, factors).tile;
    if (fits(tile, target, factors)) tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace ocl::kernels
