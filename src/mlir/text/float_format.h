#pragma once

#include <optional>

#include "mlir/text/module.h"
#include "support/float_format.h"

namespace ocl::mlir {

std::optional<FloatFormat> float_format(const Type& type);

}  // namespace ocl::mlir
