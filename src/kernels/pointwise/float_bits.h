#pragma once

#include "kernels/loops/operand.h"

// Operations on the bits of floats. They are exact for subnormal numbers, and in float64, on every
// device.
namespace ocl::kernels {

// All three have one type.
void next_after(const View& out, const View& from, const View& toward);

// in = mantissa * 2^exponent, with |mantissa| in [0.5, 1). `exponent` is int32.
void split_exponent(const View& mantissa, const View& exponent, const View& in);

}  // namespace ocl::kernels
