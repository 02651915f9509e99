#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Splits into lanes what must not stay a vector. OpenCL C cannot index a buffer with a vector. And
// a GPU gains from vectors only in memory accesses, while its drivers' vector arithmetic is their
// least tested part: rusticl 22 gets a selection between 64-bit vectors wrong.
ir::Function scalarize(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
