#pragma once

#include <cstdint>

#include "ir/types.h"

namespace ocl::kernels {

// What a pass sums, and so whose rows a work-group owns.
enum class Pass : uint8_t { Output, QueryGradient, KeyGradient };

// A work-group owns some rows, and goes through the other side's a few at a time.
struct AttentionTile {
  // NOLINTNEXTLINE(performance-enum-size): padding would enter the cache key
  enum class Kind : int32_t { Decoding, Cpu, Gpu, Matrix, Wgmma };

  Kind kind;
  int32_t own;
  int32_t other;
  int32_t width;  // the features that it sums; wider heads are sliced
  int32_t group_size;
  // What a work-item, or with matrix instructions a subgroup, holds in registers.
  int32_t item_own;
  int32_t item_other;
  int32_t run;  // the features in one load
  // With matrix instructions: the features that it multiplies, and 1 if own rows stay in registers.
  int32_t depth = 0;
  int32_t holds_own = 1;

  bool uses_matrix_unit() const { return kind == Kind::Matrix || kind == Kind::Wgmma; }
  bool operator==(const AttentionTile&) const = default;
};

struct AttentionShape {
  Pass pass;
  ir::DType dtype;
  int64_t heads;  // of keys, in all batches
  int64_t own;
  int64_t other;
  int64_t qk_width;
  int64_t ov_width;
  bool has_backward = false;
};

}  // namespace ocl::kernels
