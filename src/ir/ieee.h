#pragma once

#include "ir/expressions.h"
#include "support/float_format.h"

// Operations of IEEE 754 that OpenCL C lacks, or has only for some types.
namespace ocl::ir::ieee {

// In MLIR's order, and under its names.
enum class Rounding : uint8_t { NearestEven, Downward, Upward, TowardZero, NearestAway };
inline constexpr std::array<std::string_view, 5> kRoundingNames = {
    "to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"};

// NaN wins, and -0 is less than +0.
Value maximum(Value a, Value b);
Value minimum(Value a, Value b);

// The bits of a float32 or float64 in a narrower format, rounded once. Where the format has no
// infinity, NaN stands for it. This takes only integer arithmetic.
Value narrow(Value x, FloatFormat to, Rounding rounding);

// These two give a float32 whose last bit is set if any was lost ("round to odd"), so that rounding
// it to 16 bits or fewer gives what rounding the exact result would.
Value integer_to_odd(Value integer);
// Of float32s that hold such narrow floats.
Value fma_to_odd(Value a, Value b, Value c);

}  // namespace ocl::ir::ieee
