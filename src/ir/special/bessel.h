#pragma once

#include "ir/expressions.h"

// Bessel functions of order 0 and 1, and Airy's.
namespace ocl::ir::math {

Value bessel_j(int order, Value x);
Value bessel_y(int order, Value x);
Value bessel_i(int order, Value x);
Value bessel_k(int order, Value x);
// Times exp(-|x|), and times exp(x).
Value scaled_bessel_i(int order, Value x);
Value scaled_bessel_k(int order, Value x);

Value airy_ai(Value x);

}  // namespace ocl::ir::math
