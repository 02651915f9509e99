#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Throws Unsupported for a kernel that the target cannot run, before a driver gets to see it.
void check_capabilities(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::passes
