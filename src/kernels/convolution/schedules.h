#pragma once

#include "kernels/convolution/layer.h"

// The ways to run a convolution. The implicit product takes any layer; the others take planes of
// floats, and say for which of those they are the faster.
namespace ocl::kernels {

// A matrix product whose input has overlapping strides.
namespace implicit {
void convolve(const char* name, const Layer& layer);
void weight_gradient(const Layer& layer);
}  // namespace implicit

// For a GPU, and so few channels that a tile would be mostly empty: unrolled sums in registers.
// When it is transposed, `in` is the smaller tensor that the stride spreads over `out`.
namespace stencil {
bool suits(const Layer& layer, bool is_transposed);
void convolve(const Layer& layer, bool is_transposed);
bool suits_weight_gradient(const Layer& layer);
void weight_gradient(const Layer& layer);
}  // namespace stencil

// For a CPU: vectors run through a padded copy of some rows, which serves all the taps.
namespace banded {
bool suits(const Layer& layer);
void convolve(const Layer& layer);
bool suits_weight_gradient(const Layer& layer);
void weight_gradient(const Layer& layer);
}  // namespace banded

// For a GPU, 3 x 3 taps, stride 1 and many channels: 16 multiplications for 4 outputs, not 36.
// Tiles are taken in as many turns as it takes for their transforms to fit `scratch_bytes`.
namespace winograd {
constexpr int64_t kScratchBytes = int64_t{128} << 20;
bool suits(const Layer& layer);
void convolve(const Layer& layer, int64_t scratch_bytes = kScratchBytes);
void weight_gradient(const Layer& layer, int64_t scratch_bytes = kScratchBytes);
}  // namespace winograd

}  // namespace ocl::kernels
