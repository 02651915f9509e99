#pragma once

#include <span>

#include "kernels/elementwise.h"

namespace ocl::kernels {

// One elementwise call among many. Its tensors are dense, and laid out alike.
struct DenseCall {
  int64_t count;
  runtime::Address out;
  SmallVector<runtime::Address, 3> tensors;
  SmallVector<Number, 2> scalars;
};

// out = function(tensors..., scalars...) for every call, a dozen or so to a launch. All tensors are
// of `dtype`, and all calls have as many tensors and scalars as the first.
void elementwise_each(const char* name, ScalarFunction function, int device, DType dtype,
                      std::span<const DenseCall> calls);

}  // namespace ocl::kernels
