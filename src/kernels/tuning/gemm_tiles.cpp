#include "kernels/tuning/gemm_tiles.h"

#include <algorithm>

namespace ocl::kernels {
namespace {

using ir::DType;
using ir::Target;
using TileList = std::span<const RatedTile>;

constexpr Tile::Kind kMatrixTile = Tile::Kind::Matrix;
constexpr Tile::Kind kWgmmaTile = Tile::Kind::Wgmma;

// Rated on an H200.
constexpr RatedTile kGpuTiles[] = {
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
};

// Where 64 sums may spill. The speeds of those with 32 are estimates, from their instructions.
constexpr RatedTile kTilesForFewRegisters[] = {
    {{128, 128, 8, 8, 8}, 100, 2}, {{128, 64, 16, 8, 4}, 82, 2}, {{128, 128, 16, 4, 8}, 80, 1},
    {{64, 64, 16, 4, 4}, 65, 2},   {{32, 32, 16, 4, 4}, 40, 8},  {{64, 64, 8, 8, 4}},
    {{32, 64, 16, 4, 4}},
};

// With asynchronous copies. Rated on an H200.
constexpr RatedTile kPipelinedMatrixTiles[] = {
    {{128, 128, 32, 64, 64, kMatrixTile, 3}, 860, 2},
    {{64, 128, 64, 64, 32, kMatrixTile, 2}, 760, 4},
    {{128, 128, 32, 64, 32, kMatrixTile, 3}, 750, 2},
    {{64, 128, 32, 32, 32, kMatrixTile, 3}, 640, 4},
    {{128, 64, 32, 32, 32, kMatrixTile, 3}, 640, 4},
    {{64, 64, 32, 32, 32, kMatrixTile, 4}, 600, 8},
    {{128, 256, 64, 16, 256, kWgmmaTile, 4}, 1370, 1},
    {{128, 192, 64, 16, 192, kWgmmaTile, 5}, 1300, 1},
    {{128, 128, 64, 16, 128, kWgmmaTile, 3}, 1250, 2},
    {{128, 64, 64, 16, 64, kWgmmaTile, 3}, 900, 3},
    {{64, 128, 64, 16, 128, kWgmmaTile, 3}, 1050, 3},
    {{256, 128, 64, 16, 128, kWgmmaTile, 3}, 1250, 1},
};

// With loads through registers. A narrow subgroup has room for only the smaller shares. The speeds
// are estimates, by the traffic in local memory.
constexpr RatedTile kMatrixTiles[] = {
    {{128, 128, 32, 64, 64, kMatrixTile, 2}, 300, 2},
    {{128, 128, 32, 32, 64, kMatrixTile, 2}, 270, 2},
    {{128, 128, 32, 32, 32, kMatrixTile, 2}, 240, 2},
    {{128, 128, 32, 16, 32, kMatrixTile, 2}, 200, 2},
    {{64, 128, 32, 32, 64, kMatrixTile, 2}, 230, 3},
    {{64, 128, 32, 32, 32, kMatrixTile, 2}, 210, 3},
    {{64, 128, 32, 16, 32, kMatrixTile, 2}, 190, 3},
    {{64, 64, 32, 32, 32, kMatrixTile, 2}, 180, 4},
    {{64, 64, 32, 16, 32, kMatrixTile, 2}, 160, 4},
    {{64, 64, 32, 16, 16, kMatrixTile, 2}, 130, 4},
};

// A row of sums is a cache line. Six of them nearly fill AVX2's registers.
constexpr RatedTile kCpuTiles[] = {
    {{192, 256, 256, 6, 16}, 100}, {{192, 256, 256, 2, 16}}, {{192, 256, 256, 4, 16}},
    {{96, 256, 128, 6, 16}},       {{384, 256, 256, 6, 16}},
};

// With AVX-512 a cache line takes one register, so a row may have two.
constexpr RatedTile kWideCpuTiles[] = {
    {{192, 256, 256, 8, 16}, 100}, {{192, 256, 256, 12, 16}}, {{192, 256, 256, 16, 16}},
    {{96, 256, 128, 12, 16}},      {{384, 256, 256, 12, 16}},
};

int sum_bytes(Factors factors) { return std::max(byte_size(factors.dtype), 4); }

// Fitted to the spills in the machine code of AMD's and Intel's compilers.
bool has_registers_for(const Tile& tile, int words, const Target& target, Factors factors) {
  constexpr int kFewestSums = 16;
  constexpr int kBesideSums = 40;
  const int sums = tile.item_rows * tile.item_columns;
  if (sums <= kFewestSums) return true;
  if (sum_bytes(factors) > 4 || target.faults.loop_limit > 0) return false;
  const int duplicates = target.faults.duplicates_loop_state ? sums * 7 / 8 : 0;
  const int prefetched = words * (tile.rows + tile.columns) / tile.items();
  // A convolution keeps an offset and two coordinates for each element that it gathers.
  const int origins = factors.has_long_runs ? 0 : 3 * words * tile.columns / tile.items();
  return sums + duplicates + prefetched + origins + kBesideSums <= target.registers;
}

bool matrix_tile_fits(const Tile& tile, const Target& target, Factors factors) {
  const ir::MatrixInstruction& instruction = *matrix_instruction_for(target, factors);
  const bool is_wgmma = tile.kind == kWgmmaTile;
  const bool is_pipelined = instruction.loads == ir::FragmentLoads::Ldmatrix;
  if (is_wgmma && !is_narrow_float(factors.dtype)) return false;
  const int items = gpu_group_size(tile, target, factors);
  const int bytes = byte_size(factors.dtype);
  const int64_t elements = int64_t{tile.depth} * (tile.rows + tile.columns);
  const int64_t memory = is_wgmma ? target.wgmma_local_memory_bytes : target.local_memory_bytes;
  const int sums = tile.item_rows * tile.item_columns / instruction.subgroup_width;
  // Intel's compiler needs registers for each element of a run that is scattered.
  const bool scatters_widely =
      instruction.loads == ir::FragmentLoads::BlockReads && !factors.runs_along_depth;
  if (scatters_widely && sums > 64) return false;
  // Elements that are loaded one by one wait in registers, beside the sums.
  const bool has_registers = factors.has_long_runs
                                 ? sums <= 128 && (is_pipelined || elements / items <= 64)
                                 : sums + elements / items <= (is_wgmma ? 128 : 96);
  const bool all_load =
      tile.depth * std::min(tile.rows, tile.columns) * bytes >= items * kMatrixRunBytes;
  return tile.stages * elements * bytes <= memory && has_registers && all_load &&
         (is_pipelined || tile.stages == 2);
}

}  // namespace

const ir::MatrixInstruction* matrix_instruction_for(const Target& target, Factors factors) {
  if (factors.dtype == DType::F32 && !factors.precision.allows_tf32) return nullptr;
  return factors.precision.allows_narrowing ? target.matrix_instruction(factors.dtype) : nullptr;
}

WordFormat word_format_for(const Target& target, Factors factors) {
  if (matrix_instruction_for(target, factors) != nullptr) return WordFormat::Widened;
  if (factors.dtype == DType::I8) {
    return target.dot4_int8 && factors.has_one_type ? WordFormat::Bytes : WordFormat::Widened;
  }
  if (factors.dtype != DType::F16 || !factors.precision.allows_narrowing)
    return WordFormat::Widened;
  if (target.packed_fp16 && factors.precision.allows_half_sums) return WordFormat::HalfSums;
  // Elsewhere each element would be converted once for every work-item that reads it.
  return target.dot2_fp16 || target.mixed_fma ? WordFormat::HalfPairs : WordFormat::Widened;
}

int gpu_group_size(const Tile& tile, const Target& target, Factors factors) {
  if (!tile.uses_matrix_unit()) return tile.items();
  return tile.items() * target.matrix_instruction(factors.dtype)->subgroup_width;
}

TileList default_tiles(const Target& target, Factors factors) {
  if (target.is_cpu()) return target.vector_lanes >= 16 ? kWideCpuTiles : kCpuTiles;
  if (const ir::MatrixInstruction* instruction = matrix_instruction_for(target, factors)) {
    if (instruction->loads == ir::FragmentLoads::Ldmatrix) return kPipelinedMatrixTiles;
    return kMatrixTiles;
  }
  if (target.has_few_registers()) return kTilesForFewRegisters;
  return kGpuTiles;
}

bool is_known(const Tile& tile, const Target& target) {
  const auto lists = [&](TileList list) {
    return std::ranges::find(list, tile, &RatedTile::tile) != list.end();
  };
  if (target.is_cpu()) return lists(default_tiles(target, {DType::F32}));
  return lists(kGpuTiles) || lists(kTilesForFewRegisters) || lists(kPipelinedMatrixTiles) ||
         lists(kMatrixTiles);
}

RatedTile adapt(RatedTile rated, const Target& target, Factors factors) {
  Tile& tile = rated.tile;
  if (target.is_cpu()) {
    if (sum_bytes(factors) == 8) {
      tile.depth /= 2;
      tile.item_columns /= 2;
    }
  } else if (!tile.uses_matrix_unit()) {
    const WordFormat format = word_format_for(target, factors);
    tile.depth *= elements_per_word(format);
    if (format != WordFormat::HalfPairs || target.dot2_fp16) {
      rated.speed *= elements_per_word(format);
    }
  } else if (factors.dtype == DType::F32) {
    tile.depth /= 2;
    rated.speed /= 2;
  }
  // Each tile decodes its columns anew, in about the time of 16 portable multiply-adds a weight.
  if (tile.uses_matrix_unit() && factors.is_decoded) {
    rated.speed = rated.speed * 100 * tile.rows / (100 * tile.rows + 16 * rated.speed);
  }
  return rated;
}

bool fits(const Tile& tile, const Target& target, Factors factors) {
  if (target.is_cpu()) return true;
  if (tile.uses_matrix_unit() != (matrix_instruction_for(target, factors) != nullptr)) return false;
  if (gpu_group_size(tile, target, factors) > target.max_group_size) return false;
  if (tile.uses_matrix_unit()) return matrix_tile_fits(tile, target, factors);

  constexpr int64_t kPadding = 8;
  const int words = tile.depth / elements_per_word(word_format_for(target, factors));
  return has_registers_for(tile, words, target, factors) &&
         (tile.rows + tile.columns + kPadding) * 2 * words * sum_bytes(factors) <=
             target.local_memory_bytes;
}

std::vector<Tile> fitting_tiles(const Target& target, Factors factors) {
  std::vector<Tile> tiles;
  for (const RatedTile& rated : default_tiles(target, factors)) {
    const Tile tile = adapt(rated, target, factors).tile;
    if (fits(tile, target, factors)) tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace ocl::kernels
