#pragma once

#include <optional>

#include "kernels/view.h"

namespace ocl::kernels {

// Windows over the last `size.size()` dimensions. Adaptive ones follow from the input's and the
// output's sizes alone. Each backward pass gathers, so it needs no atomics and is deterministic.
struct Pooling {
  Dims size;
  Dims stride;
  Dims padding;
  Dims dilation;
  bool is_adaptive = false;

  bool counts_padding = true;
  std::optional<int64_t> divisor = {};

  static Pooling adaptive(size_t rank);
};

// An index counts through the pooled dimensions of the input in row-major order.
void max_pool(const Pooling& pooling, const View& out, const View& indices, const View& in);
void max_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out,
                       const View& indices);

void average_pool(const Pooling& pooling, const View& out, const View& in);
void average_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out);

}  // namespace ocl::kernels
