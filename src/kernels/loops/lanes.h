#pragma once

#include "ir/expressions.h"

namespace ocl::kernels {

// Merges a vector's lanes half against half, so that each step is one vector instruction.
inline ir::Value fold_lanes(ir::Value vector, ir::Value (*merge)(ir::Term, ir::Term)) {
  while (vector.lanes() > 1) {
    const int half = vector.lanes() / 2;
    ir::Values low;
    ir::Values high;
    for (int i = 0; i < half; ++i) {
      low.push_back(lane(vector, i));
      high.push_back(lane(vector, half + i));
    }
    vector = merge(ir::pack(low), ir::pack(high));
  }
  return vector;
}

inline ir::Value sum_of_lanes(ir::Value vector) { return fold_lanes(vector, ir::operator+); }

// The first `count` of the 16-bit floats in these words.
inline ir::Value widen_pairs(ir::Value words, ir::DType dtype, int count) {
  ir::Values numbers;
  for (int i = 0; i < count; ++i) {
    const ir::Value bits = cast(lane(words, i / 2) >> (i % 2 * 16), ir::DType::U16);
    numbers.push_back(widen(bitcast(bits, dtype)));
  }
  return pack(numbers);
}

}  // namespace ocl::kernels
