#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// The dispatch tracer runs a kernel again on another device, whose subgroups may be narrower or
// missing. There a shuffle goes through local memory:
//
//   before:  y = shuffle_xor(x, 4);
//   after:   barrier(); words[id] = x; barrier(); y = words[id ^ 4];
//
// Schedules shuffle only where the whole group takes the same path, so the barriers are safe.
void lower_shuffles(ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::passes
