#pragma once

#include "mlir/text/reader.h"

namespace ocl::mlir::triton {

// The core forms, and those of `tt` from Triton 3.0 on.
const Forms& triton_forms();

}  // namespace ocl::mlir::triton
