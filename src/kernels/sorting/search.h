#pragma once

#include <optional>

#include "kernels/loops/operand.h"

namespace ocl::kernels {

// Which end of a run of equal elements a value goes to.
enum class Side : uint8_t { Left, Right };

// For each of `values`, where in a line of `sorted` it would keep the order, compared as `common`.
// The lines run along the last dimension, and the others broadcast against `out`. NaN is the
// largest value.
void search_sorted(const View& out, const Operand& values, const View& sorted, DType common,
                   Side side);

// For each position along the last dimension: how many of the ascending `ends` it has reached.
void find_segments(const View& out, const View& ends);

// out = whether each of `values` is in the 1-D `sorted`, which is not empty.
void is_in_sorted(const View& out, const Operand& values, const View& sorted, bool invert);

}  // namespace ocl::kernels
