#pragma once

#include "torch/tensors.h"

// Kernels take addresses, which do not tell a read from a write. An operator's schema does.
namespace ocl::aten {

// A bit for each argument that the operator writes to, the first lowest.
uint64_t written_arguments(const c10::FunctionSchema& schema);

// Calls prepare_write on each tensor in those arguments.
void prepare_writes(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments);

}  // namespace ocl::aten
