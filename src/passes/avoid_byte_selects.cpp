#include "passes/avoid_byte_selects.h"

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class ByteSelectRewriter final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::Select) return copy(old, operands);
    const DType dtype = operands[1].dtype();
    if (!is_integer(dtype) || byte_size(dtype) > 1) return copy(old, operands);
    const auto word = [&](size_t i) { return cast(operands[i], DType::I32); };
    const Value mask = -word(0);
    return {cast((word(1) & mask) | (word(2) & ~mask), dtype)};
  }
};

}  // namespace

Function avoid_byte_selects(const Function& function, const Target& target) {
  return target.faults.crashes_on_byte_select ? ByteSelectRewriter().run(function) : function;
}

}  // namespace ocl::passes
