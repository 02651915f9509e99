#pragma once

#include <string>
#include <vector>

#include "ir/function.h"
#include "ir/number.h"

// How OpenCL C spells types, literals and side-effect-free operations. A vector of bool is a vector
// of int that holds 0 or -1, which is what OpenCL C's comparisons of floats give.
namespace ocl::codegen {

std::string type_name(ir::Type type);
std::string literal(ir::Number number);

struct Operand {
  std::string text;
  ir::Type type;
};

std::string expression(ir::Op op, const std::vector<Operand>& operands, ir::Type result,
                       int64_t attribute);

}  // namespace ocl::codegen
