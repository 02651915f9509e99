#pragma once

#include <ATen/TensorSubclassLikeUtils.h>

#include "torch/tensors.h"

namespace ocl::aten {

// Whether something must see each operator on this tensor: forward-mode differentiation, a
// torch.func transform, a tensor subclass or a dispatch mode.
inline bool is_transformed(const Tensor& tensor) {
  return tensor.defined() &&
         (at::isTensorSubclassLike(tensor) || tensor._fw_grad(/*level=*/0).defined());
}

}  // namespace ocl::aten
