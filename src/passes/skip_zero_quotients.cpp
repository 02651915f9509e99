#include "passes/skip_zero_quotients.h"

#include <limits>

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class ZeroQuotients final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::Div || operands[0].dtype() != DType::F32) return copy(old, operands);
    const Value x = operands[0];
    const Value y = operands[1];
    const Value skips = eq(x, 0) & (y >= std::numeric_limits<float>::min());
    return {select(skips, 1, x) / y * select(skips, x, 1)};
  }
};

}  // namespace

Function skip_zero_quotients(const Function& function, const Target& target) {
  return target.dialect == Dialect::Ptx ? ZeroQuotients().run(function) : function;
}

}  // namespace ocl::passes
