#pragma once

#include "kernels/view.h"

// A schedule asks here before it uses a feature. See launch::TestedTarget.
namespace ocl::kernels {

// After a false, the device's target lacks the feature. `dtype` is that of a product's factors.
bool passes_self_test(int device, launch::Feature feature, DType dtype = DType::F32);

// The target's subgroup_width, or 0 if its shuffles fail.
inline int tested_subgroup_width(int device) {
  const int width = launch::launcher(device).target().subgroup_width;
  return width > 0 && passes_self_test(device, launch::Feature::Subgroups) ? width : 0;
}

}  // namespace ocl::kernels
