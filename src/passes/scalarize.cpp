#include "passes/scalarize.h"

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class Scalarizer final : public Rewriter {
 public:
  explicit Scalarizer(const Target& target) : keeps_arithmetic_(target.is_cpu()) {}

 private:
  // 1 if the instruction stays whole.
  int lanes_to_split(Op op, const Values& operands) const {
    if (op == Op::Load || op == Op::Store) return operands[1].lanes();
    return is_lanewise(op) && !keeps_arithmetic_ ? operands[0].lanes() : 1;
  }

  Values rewrite(const Instruction& old, const Values& operands) override {
    const int lanes = lanes_to_split(old.op, operands);
    if (lanes == 1) return copy(old, operands);
    Types scalar_result;
    for (const Value result : old.results) scalar_result.push_back({old_type(result).dtype});
    Values results;
    for (int i = 0; i < lanes; ++i) {
      Instruction one = {old.op};
      for (const Value operand : operands) one.operands.push_back(lane(operand, i));
      const Values made = Builder::active().emit(std::move(one), scalar_result);
      results.append(made.begin(), made.end());
    }
    return results.empty() ? results : Values{pack(results)};
  }

  bool keeps_arithmetic_;
};

}  // namespace

Function scalarize(const Function& function, const Target& target) {
  return Scalarizer(target).run(function);
}

}  // namespace ocl::passes
