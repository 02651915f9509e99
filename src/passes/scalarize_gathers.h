#pragma once

#include "ir/function.h"

namespace ocl::passes {

// OpenCL C cannot index a buffer with a vector. Splits such loads and stores into their lanes.
ir::Function scalarize_gathers(const ir::Function& function);

}  // namespace ocl::passes
