#pragma once

#include "ir/expressions.h"

// Scalar functions as C and MLIR define them, beyond PyTorch's in math.h.
namespace ocl::ir::math {

// The mask of the low halves of all fields of 2 * `field` bits.
constexpr uint64_t every_other_field(int field) {
  return ~uint64_t{0} / ((uint64_t{1} << field) + 1);
}

// Of unsigned integers.
Value count_ones(Value x);
Value leading_zeros(Value x);
Value trailing_zeros(Value x);

// Of integers, rounding toward zero. Where C's would trap, these divide by 1 and report nothing.
Value quotient(Value a, Value b);
Value rest(Value a, Value b);

Value is_finite(Value x);
Value round_half_away(Value x);
Value cube_root(Value x);
// Both take a float and an integer.
Value whole_power(Value base, Value exponent);
Value times_power_of_two(Value x, Value exponent);
// C's nextafter, logb and remainder.
Value next_after(Value from, Value toward);
Value binary_exponent(Value x);
Value nearest_remainder(Value a, Value b);
// Of a whole float. NaN gives 0.
Value saturating_cast(Value x, DType integer);

}  // namespace ocl::ir::math
