#pragma once

#include "graph/module/executable.h"

namespace ocl::graph {

// Writes the executable's module again, with what its functions' setups compute on its device as
// weights. A setup that reads a variable stays. Weights that nothing needs any more are dropped.
void write_with_constants_folded(std::FILE* file, Executable& executable);

}  // namespace ocl::graph
