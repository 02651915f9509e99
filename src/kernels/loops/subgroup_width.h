#pragma once

namespace ocl::kernels {

// The target's subgroup_width, or 0 if its shuffles fail their self-test. See launch::TestedTarget.
int tested_subgroup_width(int device);

}  // namespace ocl::kernels
