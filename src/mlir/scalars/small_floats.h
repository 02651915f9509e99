#pragma once

#include "ir/ieee.h"
#include "mlir/text/float_format.h"

// Floats of 8 bits or fewer, which are held as their bits in a U8.
namespace ocl::mlir {

// Of the type's elements, if they are such floats.
std::optional<FloatFormat> float8_format(const Type& type);

// Gives a float32.
ir::Value from_small_float(ir::Value bits, FloatFormat format);

// From float32 or float64. What is too large becomes the largest finite number, as on GPUs.
ir::Value to_float8_saturating(ir::Value x, FloatFormat format, ir::ieee::Rounding rounding);

}  // namespace ocl::mlir
