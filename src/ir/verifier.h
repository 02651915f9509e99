#pragma once

#include "ir/function.h"

namespace ocl::ir {

// Throws Unsupported if the operation is not defined for the element type, such as the exponential
// of an integer, and Error if the instruction is malformed.
void verify_types(const Function& function, const Instruction& instruction);

// Checks every instruction, and that each value is defined once and used only where it is in scope.
void verify(const Function& function);

}  // namespace ocl::ir
