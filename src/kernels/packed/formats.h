#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ir/expressions.h"

// Weights that are quantized in blocks, as GGUF files and bitsandbytes store them. A format is a
// row of one table with one decoder, which every kernel in this folder calls. So a model's weights
// are used as its file has them, and are never expanded in memory.
namespace ocl::kernels {

class PackedRun;

// A weight is (level - centre) * scale - minimum. A format has a centre or minimums, not both.
struct Scaling {
  ir::Value scale;
  std::optional<ir::Value> minimum = {};
};

struct WeightFormat {
  std::string_view name;
  int block_weights;
  int block_bytes;
  int group_weights;  // neighbours that share a scale
  // Runs whose positions in a block differ only in this bit share their bytes.
  int pairing_bit;
  ir::Value (*decode_levels)(const PackedRun&);
  Scaling (*decode_scaling)(const PackedRun&);
  int centre = 0;
  std::span<const float> levels = {};  // what its 16 codes stand for, unless that is themselves
  bool has_scales_apart = false;

  bool has_16_levels_at_most() const { return 8 * block_bytes < 5 * block_weights; }
};

constexpr size_t kWeightFormatCount = 17;
std::span<const WeightFormat, kWeightFormatCount> weight_formats();
// The error for an unknown name lists the known ones.
const WeightFormat& weight_format(std::string_view name);

}  // namespace ocl::kernels
