#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

// The input is (image, channel, ...) and the grid (image, ..., coordinate), with coordinates from
// -1 to 1 and the last dimension's first. The enumerations are in PyTorch's order.
struct GridSampling {
  enum class Blend : uint8_t { Linear, Nearest, Cubic };
  enum class Outside : uint8_t { Zeros, Border, Reflection };

  Blend blend;
  Outside outside;
  bool aligns_corners;
};

void sample_grid(GridSampling sampling, const View& out, const View& in, const View& grid);
// Adds to `grad_in`, which has a compute type, in no fixed order.
void sample_grid_input_backward(GridSampling sampling, const View& grad_in, const View& grad_out,
                                const View& grid);
void sample_grid_backward(GridSampling sampling, const View& grad_grid, const View& grad_out,
                          const View& in, const View& grid);

}  // namespace ocl::kernels
