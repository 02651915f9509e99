#pragma once

#include <string>

#include "ir/function.h"

namespace ocl::ir {

// One line, with the operands' types and without the instruction's blocks.
std::string summarize(const Function& function, const Instruction& instruction);

std::string to_string(const Function& function);
std::string to_string(const Kernel& kernel);

}  // namespace ocl::ir
