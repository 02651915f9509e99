#include "passes/lower_shuffles.h"

#include <unordered_map>

#include "ir/statements.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

int64_t widest_shuffle(const Function& function) {
  std::unordered_map<int32_t, int64_t> constants;
  int64_t widest = -1;
  walk(function.body, [&](const Instruction& it) {
    if (it.op == Op::Constant) constants[it.results[0].id] = it.attribute;
    if (it.op == Op::ShuffleXor) widest = std::max(widest, constants[it.operands[1].id]);
  });
  return widest;
}

class ShuffleLowering final : public Rewriter {
 public:
  explicit ShuffleLowering(int group_size) : group_size_(group_size) {}

 private:
  Values rewrite_block(const Block& old, const Values& arguments) override {
    if (words_.id < 0) words_ = allocate_local(DType::U32, group_size_);
    return Rewriter::rewrite_block(old, arguments);
  }

  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::ShuffleXor) return copy(old, operands);
    barrier();
    store(words_, local_id(), operands[0]);
    barrier();
    return {load(words_, local_id() ^ operands[1])};
  }

  int group_size_;
  Value words_;
};

}  // namespace

void lower_shuffles(Kernel& kernel, const Target& target) {
  if (widest_shuffle(kernel.main) < target.subgroup_width) return;
  kernel.main = ShuffleLowering(kernel.group_size).run(kernel.main);
}

}  // namespace ocl::passes
