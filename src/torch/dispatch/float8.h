#pragma once

#include "kernels/pointwise/float8.h"
#include "torch/tensors.h"

// float8 is a storage type. It is cast, moved and multiplied on the device, and has no arithmetic.
namespace ocl::aten {

// Nothing for other types, and for float8_e8m0fnu.
std::optional<kernels::Float8> float8_of(ScalarType type);

// Takes a call that only moves float8 elements, and runs it on their bytes.
bool move_as_bytes(const c10::OperatorHandle& op, torch::jit::Stack& stack);

}  // namespace ocl::aten
