#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// On a CPU, writes out float32's exp, tanh and erf, which activations are made of. A driver's own
// are calls that spill every register, and erf goes lane by lane. These are within 2 ulp.
// Mesa's tanh and erf are built on its slow exp, so they are written out on its GPUs too. There exp
// itself is left to use_native_exp.
ir::Function expand_exponentials(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
