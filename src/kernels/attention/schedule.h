#pragma once

#include "ir/target.h"
#include "kernels/tuning/attention_tile.h"

namespace ocl::kernels {

struct AttentionSchedule {
  AttentionTile tile;
  int64_t slices;
  // Above 1, that many groups each take a share of the other side, and a second kernel merges.
  int64_t splits;
};

// Every line's start and length must be a multiple of this many elements.
constexpr int line_alignment(ir::DType dtype) { return is_narrow_float(dtype) ? 8 : 4; }

// The tile is the largest for a work-item with that many `registers`. 0: the target's.
AttentionSchedule choose_schedule(const ir::Target& target, const AttentionShape& shape,
                                  int registers = 0);

}  // namespace ocl::kernels
