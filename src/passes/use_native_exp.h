#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Mesa computes float32's exp in software, with a division, in over 30 instructions. That is enough
// to keep a softmax from the memory's speed. The GPU's own exp2 does it in half of them:
//
//   before:  y = exp(x);
//   after:   t = the first 16 bits of x * log2(e);  r = x - t * ln(2);
//            y = native_exp2(t) * (1 + r + r * r / 2);
//
// It adds half an ulp to exp2's error. Like Mesa's own, it has no subnormal results. Handwritten
// kernels are left alone, because there Mesa would reorder the exact steps.
void use_native_exp(ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::passes
