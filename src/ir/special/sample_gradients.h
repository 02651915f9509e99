#pragma once

#include "ir/expressions.h"

// How a sample x moves with a parameter while its quantile stays fixed: what `rsample` passes back.
namespace ocl::ir::math {

Value gamma_sample_gradient(Value shape, Value x);
// By the first shape, and divided by 1 - x. `total` is the sum of both shapes.
Value beta_sample_gradient(Value x, Value shape, Value total);

}  // namespace ocl::ir::math
