#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/target.h"
#include "kernels/tuning/precision.h"

namespace ocl::kernels {

// The part of the result that a work-group computes, and how.
struct Tile {
  // NOLINTNEXTLINE(performance-enum-size): padding would enter the cache key
  enum class Kind : int32_t { Portable, Matrix, Wgmma };

  int32_t rows;
  int32_t columns;
  int32_t depth;  // taken in one step
  // What a work-item keeps in registers, or with matrix instructions a subgroup.
  int32_t item_rows;
  int32_t item_columns;
  Kind kind = Kind::Portable;
  int32_t stages = 0;  // steps in flight, with matrix instructions

  bool uses_matrix_unit() const { return kind != Kind::Portable; }
  // Work-items, or with matrix instructions subgroups.
  int items() const { return (rows / item_rows) * (columns / item_columns); }
  bool operator==(const Tile&) const = default;
};

// A tile for float32, or with matrix instructions for float16.
struct RatedTile {
  Tile tile;
  int32_t speed = 0;           // on a full device, in percent of a good portable tile's
  int32_t groups_to_fill = 1;  // one compute unit

  bool operator==(const RatedTile&) const = default;
};

// A product's factors, and how they lie in memory.
struct Factors {
  ir::DType dtype;
  Precision precision = {};
  bool has_long_runs = true;  // both can be copied kShortestLongRunBytes at a time
  bool has_one_type = true;
  bool runs_along_depth = true;  // of both
  bool is_decoded = false;       // the second has packed weights
};

constexpr int kMatrixRunBytes = 16;
constexpr int kShortestLongRunBytes = 8;

// Null if these factors get none.
const ir::MatrixInstruction* matrix_instruction_for(const ir::Target& target, Factors factors);

// How a portable tile on a GPU holds and multiplies its factors: widened to the sums' type, or in
// 32-bit words of neighbours along the depth.
enum class WordFormat : uint8_t { Widened, HalfPairs, HalfSums, Bytes };

WordFormat word_format_for(const ir::Target& target, Factors factors);
constexpr int elements_per_word(WordFormat format) {
  return format == WordFormat::Widened ? 1 : (format == WordFormat::Bytes ? 4 : 2);
}

int gpu_group_size(const Tile& tile, const ir::Target& target, Factors factors);

// The target's tiles for these factors. Those with a speed of 0 are used only if tuning picks them.
std::span<const RatedTile> default_tiles(const ir::Target& target, Factors factors);
// Whether the kernels for this style of device were written for the tile.
bool is_known(const Tile& tile, const ir::Target& target);

// `rated` as it serves factors of another size.
RatedTile adapt(RatedTile rated, const ir::Target& target, Factors factors);

// Whether an adapted tile suits these factors and `target` can run it.
bool fits(const Tile& tile, const ir::Target& target, Factors factors);

// The default tiles that fit, adapted.
std::vector<Tile> fitting_tiles(const ir::Target& target, Factors factors);

}  // namespace ocl::kernels
