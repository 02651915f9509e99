#include "passes/use_native_exp.h"

#include <numbers>

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class NativeExpRewriter final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::Exp || operands[0].dtype() != DType::F32) return copy(old, operands);
    constexpr double kLn2In8Bits = 177.0 / 256;  // its products with t are exact
    constexpr double kFarOutside = 100;
    const Value x = operands[0];
    const Value t = bitcast(bitcast(x * std::numbers::log2e, DType::U32) & 0xffffff00U, DType::F32);
    const Value r = (x - t * kLn2In8Bits) - t * (std::numbers::ln2 - kLn2In8Bits);
    const Value power = native_exp2(t);
    // From there on the power is 0, infinite or NaN, and the correction could only spoil it.
    const Value corrects = (power <= std::numeric_limits<float>::max()) & (x > -kFarOutside);
    return {select(corrects, power + power * (r + r * r * 0.5), power)};
  }
};

}  // namespace

void use_native_exp(Kernel& kernel, const Target& target) {
  if (!target.faults.has_slow_exp || !kernel.handwritten_source.empty()) return;
  kernel.main = NativeExpRewriter().run(kernel.main);
}

}  // namespace ocl::passes
