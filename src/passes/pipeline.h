#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Runs every pass in order, and leaves only what the code generator can print for `target`.
// TORCH_OCL_LOG=ir prints the kernel after each.
void lower(ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::passes
