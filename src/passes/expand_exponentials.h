#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// On a CPU, writes out float32's exp, tanh and erf, which activations are made of. A driver's own
// are calls that spill every register, and erf goes lane by lane. These are within 2 ulp.
ir::Function expand_exponentials(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
