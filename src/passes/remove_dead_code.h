#pragma once

#include "ir/function.h"

namespace ocl::passes {

// Drops what has no effect and no user. Definitions may therefore compute values they might not
// need, and a parameter that loses its last use is not passed at launch.
ir::Function remove_dead_code(ir::Function function);

}  // namespace ocl::passes
