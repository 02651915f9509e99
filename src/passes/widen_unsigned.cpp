#include "passes/widen_unsigned.h"

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

constexpr uint64_t kSignBit = uint64_t{1} << 31;

class UnsignedWidening final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::Cast || operands[0].dtype() != DType::I32) return copy(old, operands);
    const DType wide = old_type(old.results[0]).dtype;
    if (!is_integer(wide) || byte_size(wide) < 8) return copy(old, operands);
    const Value raised = cast(bitcast(operands[0], DType::U32) ^ kSignBit, DType::U64);
    return {bitcast(raised - kSignBit, wide)};
  }
};

}  // namespace

Function widen_unsigned(const Function& function, const Target& target) {
  return target.faults.misorders_widened_integers ? UnsignedWidening().run(function) : function;
}

}  // namespace ocl::passes
