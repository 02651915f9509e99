#pragma once

#include "ir/function.h"

namespace ocl::passes {

// Folds integer constants, merges repeated expressions, keeps what is the same in every lane
// scalar, and turns gathers of consecutive elements into vector accesses. It applies no identity to
// floats: x * 0 is not 0 for NaN.
ir::Function simplify(const ir::Function& function);

}  // namespace ocl::passes
