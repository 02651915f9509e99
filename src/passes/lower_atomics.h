#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Baseline OpenCL C adds only 32-bit integers atomically. Builds the other additions from that and
// from compare-and-swap, where the target has no instruction of its own.
ir::Function lower_atomics(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
