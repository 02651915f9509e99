#include "passes/expand_remainders.h"

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class RemainderRewriter final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::Rem || !is_signed_integer(operands[0].dtype())) return copy(old, operands);
    return {operands[0] - operands[0] / operands[1] * operands[1]};
  }
};

}  // namespace

Function expand_remainders(const Function& function, const Target& target) {
  return target.faults.needs_positive_remainders ? RemainderRewriter().run(function) : function;
}

}  // namespace ocl::passes
