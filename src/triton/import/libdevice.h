#pragma once

#include "mlir/scalars/arithmetic.h"

namespace ocl::mlir::triton {

// A function of NVIDIA's libdevice, such as __nv_erff, which is how Triton IR names what `math`
// lacks. One that we lack is Unsupported.
ScalarFunction libdevice_function(std::string_view symbol, size_t operand_count, ir::DType result);

}  // namespace ocl::mlir::triton
