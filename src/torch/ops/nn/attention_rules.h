#pragma once

#include "torch/tensors.h"

namespace ocl::aten {

// Whether the fused kernels can take these. `bias` may be undefined.
bool fits_fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                          const Tensor& bias);

}  // namespace ocl::aten
