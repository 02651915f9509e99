#pragma once

#include "kernels/view.h"

// A GPU's FFT is bound by its passes over memory. This one does the work of two passes of radix 16:
// 16 work-items share a butterfly of 256 points, and exchange them once in local memory.
namespace ocl::kernels {

constexpr int64_t kWideRadix = 256;

struct WidePass {
  View out;
  View in;
  // The first point of each butterfly, and the distance between its points.
  View to;
  View from;
  int64_t out_step;
  int64_t in_step;
  size_t frequency_dim;
  double angle_step;  // for each frequency and point
  bool is_inverse;
  double scale;
};

bool suits_wide_pass(const View& data);
void run_wide_pass(const WidePass& pass);

}  // namespace ocl::kernels
