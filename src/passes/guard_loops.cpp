#include "passes/guard_loops.h"

#include "ir/statements.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

class LoopGuard final : public Rewriter {
 public:
  LoopGuard(const Block& outermost, int64_t limit) : outermost_(outermost), limit_(limit) {}

 private:
  Values rewrite_block(const Block& old, const Values& arguments) override {
    Values yields = Rewriter::rewrite_block(old, arguments);
    if (&old == &outermost_) {
      // Two or three rounds: a count that the driver cannot know keeps it from unrolling the loop.
      const Value rounds = 2 + (group_id() & 1);
      const Value sum = loop({0, rounds}, {index_constant(0)}, [](Value i, const Values& so_far) {
        return Values{so_far[0] + i};
      })[0];
      report_if(eq(sum, 0), Problem::LoopCutShort, 0, limit_);
    }
    return yields;
  }

  const Block& outermost_;
  int64_t limit_;
};

}  // namespace

void guard_loops(Kernel& kernel, const Target& target) {
  if (target.faults.loop_limit == 0) return;
  if (kernel.handwritten_source.empty() && !contains(kernel.main.body, is_loop)) return;
  kernel.main = LoopGuard(kernel.main.body, target.faults.loop_limit).run(kernel.main);
}

}  // namespace ocl::passes
