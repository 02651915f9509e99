#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Many GPUs have no float64. There its values become their bits, and conversions, comparisons,
// + - * / and roots run in software. Throws Unsupported for other functions, and for long kernels.
void lower_float64(ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::passes
