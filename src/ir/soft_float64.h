#pragma once

#include "ir/expressions.h"

// IEEE 754 float64 in integer arithmetic, on the u64 that holds its bits. Results are rounded to
// nearest, ties to even, with subnormal numbers. There are no branches, so vectors work too.
namespace ocl::ir::soft {

Value negate(Value x);
Value absolute(Value x);
Value with_sign_of(Value x, Value sign);
Value is_nan(Value x);

// An integer that orders numbers as they compare, unless they are NaN.
Value rank(Value x);

Value add(Value a, Value b);
Value multiply(Value a, Value b);
Value divide(Value a, Value b);
Value square_root(Value x);

// From and to float32, an integer or bool.
Value convert_from(Value x);
Value convert_to(Value x, DType dtype);

}  // namespace ocl::ir::soft
