#include "passes/scalarize_gathers.h"

#include "ir/statements.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class GatherScalarizer final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    const bool is_access = old.op == Op::Load || old.op == Op::Store;
    if (!is_access || operands[1].lanes() == 1) return copy(old, operands);
    Values loaded;
    for (int i = 0; i < operands[1].lanes(); ++i) {
      if (old.op == Op::Load) {
        loaded.push_back(load(operands[0], lane(operands[1], i)));
      } else {
        store(operands[0], lane(operands[1], i), lane(operands[2], i));
      }
    }
    return loaded.empty() ? Values{} : Values{pack(loaded)};
  }
};

}  // namespace

Function scalarize_gathers(const Function& function) { return GatherScalarizer().run(function); }

}  // namespace ocl::passes
