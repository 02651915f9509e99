#pragma once

#include "torch/tensors.h"

// Kernels take addresses, which do not tell a read from a write. An operator's schema does.
namespace ocl::aten {

// A bit for each argument that the operator writes to, the first lowest.
uint64_t written_arguments(const c10::FunctionSchema& schema);

// Calls prepare_write on each tensor in those arguments.
void prepare_writes(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments);

template <class Argument>
void prepare_writes(const Argument& argument) {
  if constexpr (std::is_same_v<Argument, Tensor>) {
    prepare_write(argument);
  } else if constexpr (std::is_same_v<Argument, OptionalTensor>) {
    if (argument) prepare_write(*argument);
  } else if constexpr (std::is_same_v<Argument, at::TensorList> ||
                       std::is_same_v<Argument, at::ITensorListRef>) {
    for (const Tensor& tensor : argument) prepare_write(tensor);
  }
}

}  // namespace ocl::aten
