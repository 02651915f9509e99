#pragma once

#include <optional>

#include "kernels/view.h"

// Maximum and average pooling, with fixed or adaptive windows.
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
  size_t rank() const { return size.size(); }
};

// An index counts through the pooled dimensions of the input in row-major order.
void max_pool(const Pooling& pooling, const View& out, const View& indices, const View& in);
void max_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out,
                       const View& indices);
// Windows at uneven steps. For each pooled dimension, a sample in [0, 1) that broadcasts to `out`
// decides where they are.
void fractional_max_pool(const Dims& size, const View& out, const View& indices, const View& in,
                         const SmallVector<View, 3>& samples);

void average_pool(const Pooling& pooling, const View& out, const View& in);
void average_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out);

// Unfolding and folding. `windows` has the dimensions of a pooled output, then those of one window.
void copy_windows(const Pooling& pooling, const View& windows, const View& in);
void add_windows(const Pooling& pooling, const View& out, const View& windows);

}  // namespace ocl::kernels
