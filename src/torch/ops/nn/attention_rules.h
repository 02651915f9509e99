#pragma once

#include "torch/tensors.h"

namespace ocl::aten {

// Whether the fused kernels can take these. `bias` may be undefined.
bool fits_fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                          const Tensor& bias);

// In features; 0 if the device has no kernels for the type, or the user has turned them off.
int64_t widest_fused_head(ScalarType type, int device);

}  // namespace ocl::aten
