#pragma once

#include "torch/tensors.h"

namespace ocl::aten {

// Whether the fused kernels can take these. `bias` may be undefined.
bool fits_fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                          const Tensor& bias);

// Whether something must see each operator on this tensor: forward-mode differentiation, a
// torch.func transform, a tensor subclass or a dispatch mode.
bool is_transformed(const Tensor& tensor);

}  // namespace ocl::aten
