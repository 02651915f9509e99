#pragma once

#include "ir/expressions.h"

// The error function's relatives, and the normal distribution.
namespace ocl::ir::math {

// exp(x^2) erfc(x).
Value scaled_erfc(Value x);
Value inverse_erf(Value y);
Value normal_quantile(Value p);
Value log_normal_cdf(Value x);

}  // namespace ocl::ir::math
