#pragma once

#include "ir/function.h"

namespace ocl::passes {

// Baseline OpenCL C has no float16 arithmetic, no bfloat16 and no bool in memory. Narrow floats
// become their 16 bits, with each operation done in float32 and rounded; bool buffers become bytes.
ir::Function lower_storage_types(const ir::Function& function);

}  // namespace ocl::passes
