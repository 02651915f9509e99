#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// On a driver that silently ends loops after a fixed number of iterations, schedules split their
// work to stay below it. This is the net under them: a last loop that must go round twice, and
// reports to the host if the driver did not let it.
void guard_loops(ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::passes
