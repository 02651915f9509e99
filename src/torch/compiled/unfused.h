#pragma once

#include "kernels/fused/binding.h"
#include "torch/tensors.h"

namespace ocl::aten {

// The way out when a fused kernel cannot be built: each of its operations becomes a call of an
// eager operator, which has a fallback of its own. `tensors` has the tensor of each buffer
// argument.
void run_unfused(const kernels::fused::Launch& launch, std::span<const Tensor* const> tensors);

}  // namespace ocl::aten
