#pragma once

#include "kernels/packed/run.h"

namespace ocl::kernels {

constexpr size_t kMostMatvecMatrices = 3;

// out = x @ weights^T, for so few rows that the time goes to reading and decoding the weights.
// Decoding a token takes hundreds of these, so one launch also does their neighbours' work.
struct PackedMatvec {
  View out;
  View x;
  std::span<const PackedWeights> weights;  // their results lie side by side
  std::optional<View> experts = {};        // for each row of `x`, a matrix of the stack
  // Not on a CPU. `x` first goes through an RMS norm with these weights.
  std::optional<View> norm_weights = {};
  float epsilon = 0;
  // There are two matrices, and the result is silu(first's) * second's.
  bool is_gated = false;
  std::optional<View> addend = {};  // laid out as `out`, and added last
};

bool suits_packed_matvec(int64_t rows);
void packed_matvec(PackedMatvec product);

}  // namespace ocl::kernels
