#pragma once

#include "ir/expressions.h"

// Functions that are a line of algebra, and their limits.
namespace ocl::ir::math {

// sin(pi x) / (pi x), and sin(x) / x.
Value sinc(Value x);
Value spherical_bessel_j0(Value x);

// -x log(x).
Value entropy(Value x);
Value xlog1py(Value x, Value y);
Value log2_add_exp2(Value a, Value b);

Value logit(Value p);
// The gradient is `outside` where p is not between `low` and `high`.
Value logit_backward(Value grad, Value p, Value low, Value high, Value outside);

Value greatest_common_divisor(Value a, Value b);
Value least_common_multiple(Value a, Value b);

}  // namespace ocl::ir::math
