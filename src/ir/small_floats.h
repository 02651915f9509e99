#pragma once

#include "ir/ieee.h"

// Floats of 8 bits or fewer, which are held as their bits in a U8.
namespace ocl::ir {

// Gives a float32.
Value from_small_float(Value bits, FloatFormat format);

// From float32 or float64. What is too large becomes the largest finite number, as on GPUs.
Value to_float8_saturating(Value x, FloatFormat format, ieee::Rounding rounding);

}  // namespace ocl::ir
