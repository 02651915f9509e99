#pragma once

#include "kernels/view.h"

// out = x @ weights^T, for floats x (rows, depth) and weights (columns, depth) that stay quantized
// in memory. `out` is contiguous.
namespace ocl::kernels {

// `pairs` is contiguous words seen as bytes (columns, depth / 2); a byte's high half comes first.
// `scales` is (groups, columns, 2): a weight is (level - 8) * scale + zero. The columns are a
// multiple of 8, and a group's weights a power of two from 32 up.
void multiply_int4(const View& out, const View& x, const View& pairs, const View& scales);

// A weight is its level times its column's scale.
void multiply_int8(const View& out, const View& x, const View& levels, const View& scales);

}  // namespace ocl::kernels
