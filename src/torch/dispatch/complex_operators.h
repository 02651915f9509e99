#pragma once

#include "torch/aten.h"

namespace ocl::aten {

// Whether the operator's kernel is right for complex numbers. Most kernels would compile for them,
// also where PyTorch refuses them or conjugates something, so only those that are listed get any.
bool takes_complex(const c10::OperatorHandle& op);

}  // namespace ocl::aten
