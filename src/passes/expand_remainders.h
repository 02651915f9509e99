#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Where the driver leaves the remainder of negative integers undefined, a % b becomes the unsigned
// remainder of the magnitudes, with the sign of a.
ir::Function expand_remainders(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
