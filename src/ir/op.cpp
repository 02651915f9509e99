#include "ir/op.h"

namespace ocl::ir {

const OpInfo& info(Op op) {
#define ARITHMETIC(name, arity, domain, spelling) {#name, arity, Domain::domain, spelling},
#define UNARY(name, function) {#name, 1, Domain::Floats, #function "({0})"},
#define BINARY(name, function) {#name, 2, Domain::Floats, #function "({0}, {1})"},
#define OTHER(name) {#name},
  static constexpr OpInfo kTable[] = {OCL_IR_ARITHMETIC_OPS(ARITHMETIC) OCL_IR_UNARY_FUNCTIONS(
      UNARY) OCL_IR_BINARY_FUNCTIONS(BINARY) OCL_IR_OTHER_OPS(OTHER)};
  return kTable[static_cast<int>(op)];
}

}  // namespace ocl::ir
