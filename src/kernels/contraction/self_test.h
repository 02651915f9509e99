#pragma once

#include "kernels/view.h"

// A schedule asks here before it multiplies with a special instruction. See launch::TestedTarget.
namespace ocl::kernels {

// After a false, the device's target lacks the feature. `dtype` is that of a product's factors.
bool passes_self_test(int device, launch::Feature feature, DType dtype);

}  // namespace ocl::kernels
