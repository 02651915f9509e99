#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// On a driver whose compiler crashes or hangs on a selection between 8-bit values, selects with
// bit masks.
ir::Function avoid_byte_selects(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
