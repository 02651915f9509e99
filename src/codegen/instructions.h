#pragma once

#include <string>

#include "ir/target.h"

// Each dialect's spelling of the IR's operations that OpenCL C 1.2 lacks.
namespace ocl::codegen {

// Defines `uint shuffle_xor(uint x, int mask)`.
std::string shuffle_function(const ir::Target& target);
// Defines `dot_i8` or `dot_f16`, which take two words and a sum.
std::string dot_function(const ir::Target& target, ir::DType factors);

}  // namespace ocl::codegen
