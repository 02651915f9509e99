#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::kernels {

// A Target with `ptx_matrix` but no `inline_ptx` gets a slow imitation of the instructions, which
// lets any device test the kernels that are built on them.
enum class TensorCores : uint8_t { Native, Emulated };

inline TensorCores tensor_cores_of(const ir::Target& target) {
  return target.inline_ptx ? TensorCores::Native : TensorCores::Emulated;
}

// Makes `source` the kernel's, after the instructions of ptx.cl for factors of type `dtype`.
// float32 factors are multiplied as TF32.
void use_tensor_cores(ir::Kernel& kernel, const char* source, ir::DType dtype, TensorCores kind);

}  // namespace ocl::kernels
