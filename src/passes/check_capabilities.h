#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// The last pass. It throws Unsupported for a kernel that the target cannot run, before a driver
// gets to see it. That becomes a counted fallback, where the driver might have crashed or run it
// wrongly.
void check_capabilities(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::passes
