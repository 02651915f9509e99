#pragma once

#include "support/error.h"
#include "torch/aten.h"

namespace ocl::aten {

// What serves a call whose kernel threw: the plainest schedules if the driver refused a kernel, and
// otherwise or after that the CPU. `launches` is `own_launches` from before the call.
c10::BoxedKernel recovery_from(const Unsupported& unsupported, int64_t launches);

// Throws if the call may have changed its arguments already, so that starting over would be wrong.
void check_repeatable(const Unsupported& unsupported, int64_t launches,
                      const c10::FunctionSchema& schema, const torch::jit::Stack& stack);

}  // namespace ocl::aten
