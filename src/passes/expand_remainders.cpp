#include "passes/expand_remainders.h"

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class RemainderRewriter final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::Rem || !is_signed_integer(operands[0].dtype())) return copy(old, operands);
    const DType dtype = operands[0].dtype();
    const auto magnitude = [&](Value value) {
      const Value bits = as_unsigned(value);
      return select(value < 0, -bits, bits);
    };
    // The driver would fold a - a / b * b back into a signed remainder.
    const Value rest = magnitude(operands[0]) % magnitude(operands[1]);
    return {bitcast(select(operands[0] < 0, -rest, rest), dtype)};
  }
};

}  // namespace

Function expand_remainders(const Function& function, const Target& target) {
  return target.faults.needs_positive_remainders ? RemainderRewriter().run(function) : function;
}

}  // namespace ocl::passes
