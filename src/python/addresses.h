#pragma once

#include "torch/tensors.h"

namespace ocl {

// aten::address_of, with an error that Python shows without a C++ backtrace.
inline runtime::Address checked_address(const at::Tensor& tensor) try {
  return aten::address_of(tensor);
} catch (const c10::Error& error) {
  throw Error(error.what_without_backtrace());
}

}  // namespace ocl
