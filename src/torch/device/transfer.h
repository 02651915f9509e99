#pragma once

#include "torch/tensors.h"

namespace ocl::aten {

// copy_ without its overlap checks: between any two places, at least one of them an ocl device,
// with any strides, types and broadcast.
void copy_elements(const Tensor& destination, const Tensor& source);

}  // namespace ocl::aten
