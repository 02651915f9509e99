#pragma once

#include "ir/expressions.h"

// Functions of unsigned integers that hold floats of `dtype`.
namespace ocl::ir {

// The bits of positive infinity, which are also the mask of the exponent.
uint64_t infinity_bits(DType dtype);

// The neighbour of `a` on the side of `b`.
Value next_bits_after(Value a, Value b, DType dtype);

// mantissa * 2^exponent, with |mantissa| in [0.5, 1).
struct SplitBits {
  Value mantissa;
  Value exponent;  // int32
};
SplitBits split_bits(Value bits, DType dtype);

}  // namespace ocl::ir
