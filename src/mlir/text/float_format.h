#pragma once

#include <optional>

#include "mlir/text/module.h"
#include "support/float_format.h"

namespace ocl::mlir {

std::optional<FloatFormat> float_format(const Type& type);
// Of the type's elements, if they are floats of 8 bits.
std::optional<FloatFormat> float8_format(const Type& type);

}  // namespace ocl::mlir
