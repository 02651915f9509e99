#pragma once

#include <optional>

#include "kernels/view.h"

// Convolutions and their two gradients. The general schedule is an implicit GEMM. Depthwise and
// few-channel layers would leave its tiles mostly empty, and wide 3x3 layers need fewer products by
// Winograd's method, so schedules.h offers others first.
namespace ocl::kernels {

// Any number of spatial dimensions. Tensors are in PyTorch's logical order, with any strides:
// input (N, C, spatial...), weight (K, C / groups, taps...), output (N, K, spatial...).
struct Convolution {
  Dims stride;
  Dims padding;
  Dims dilation;
  int64_t groups = 1;
  bool allows_tf32 = false;
};

void convolve(const Convolution& convolution, const View& out, const View& in, const View& weight,
              const std::optional<View>& bias);

struct Formula;

// `finish`, whose operands have the output's shape, takes each result as its shared value. Then
// `out` is dense and is not written: it only guides the layout.
void convolve_and_finish(const Convolution& convolution, const View& out, const View& in,
                         const View& weight, const Formula& finish);

// The input's gradient. With a bias, this is also a transposed convolution's forward pass.
void convolve_transposed(const Convolution& convolution, const View& grad_in, const View& grad_out,
                         const View& weight, const std::optional<View>& bias);

void convolve_weight_gradient(const Convolution& convolution, const View& grad_weight,
                              const View& grad_out, const View& in);

}  // namespace ocl::kernels
