#pragma once

#include "kernels/packed/run.h"

// What can be done with packed weights. Results and indices are contiguous, and indices are int64.
namespace ocl::kernels {

// out = x @ weights^T
void multiply_packed(const View& out, const View& x, const PackedWeights& weights);
// out = x @ weights, which is the gradient of that x.
void multiply_packed_transposed(const View& out, const View& x, const PackedWeights& weights);
// Each row of `x` meets the matrix that its element of `experts` picks from a stack.
void multiply_packed_experts(const View& out, const View& x, const PackedWeights& weights,
                             const View& experts);
// All rows, or the chosen ones.
void unpack(const View& out, const PackedWeights& weights, const std::optional<View>& rows);

}  // namespace ocl::kernels
