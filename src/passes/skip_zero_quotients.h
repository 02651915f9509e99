#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// NVIDIA's exact division leaves a dividend of zero to a slow subroutine, and a masked softmax or a
// ReLU makes many. This pass keeps them away from it:
//
//   before:  q = x / y;
//   after:   skips = x == 0 && y >= FLT_MIN;  q = (skips ? 1 : x) / y * (skips ? x : 1);
ir::Function skip_zero_quotients(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
