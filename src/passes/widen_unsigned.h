#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// Once it has extended the sign of a 32-bit integer, rusticl 22 gets its order against a literal
// wrong, and with that shifts and remainders. So the integer is
// made positive, widened as an unsigned one, and moved back.
ir::Function widen_unsigned(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
