#pragma once

#include "torch/tensors.h"

namespace ocl::aten {

// Whether the fused kernels can take these. `bias` may be undefined.
bool fits_fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                          const Tensor& bias);

// Whether scaled_dot_product_attention uses them: they fit, and the user has not turned them off.
bool takes_fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& bias, bool enable_gqa);

}  // namespace ocl::aten
