#pragma once

#include "kernels/loops/operand.h"

// Operations on the bits of floats. They are exact for subnormal numbers, and in float64, on every
// device.
namespace ocl::kernels {

// The bits of a float's positive infinity, which are also the mask of its exponent.
uint64_t infinity_bits(DType dtype);

// All three have one type.
void next_after(const View& out, const View& from, const View& toward);

// in = mantissa * 2^exponent, with |mantissa| in [0.5, 1). `exponent` is int32.
void split_exponent(const View& mantissa, const View& exponent, const View& in);

// The same two inside a kernel, on unsigned integers that hold floats of `dtype`.
Value next_bits_after(Value a, Value b, DType dtype);
struct SplitBits {
  Value mantissa;
  Value exponent;
};
SplitBits split_bits(Value bits, DType dtype);

}  // namespace ocl::kernels
