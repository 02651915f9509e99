#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

// Triton leaves the order of a program's own loads and stores to tl.debug_barrier, but kernels rely
// on it wherever a thread happens to meet its own elements. Our layouts differ, so we keep the
// order of all accesses through one parameter.
struct Touch {
  bool is_array;
  int which;  // the array, or the parameter
  bool writes;

  bool conflicts_with(const Touch& other) const {
    return is_array == other.is_array && (writes || other.writes) &&
           (which == other.which || which == Origin::kAny || other.which == Origin::kAny);
  }
  auto operator<=>(const Touch&) const = default;
};

using Touches = std::set<Touch>;

class BarrierPlacer {
 public:
  BarrierPlacer(Plan& plan, Draft& draft) : plan_(plan), draft_(draft) {}

  void visit(const Body& body) {
    for (const Statement& it : body.statements) {
      if (it.action == Action::Fence || it.is_ordered) pending_.clear();  // it has its own
      arrive(&it, touches(it));
      if (!it.is_control()) continue;
      // An iteration follows the one before it.
      if (it.is_loop()) pending_.merge(all_touches(it.bodies[0]));
      const Touches before = pending_;
      Touches after = it.is_loop() ? before : Touches();
      for (const Body& inner : it.bodies) {
        pending_ = before;
        visit(inner);
        arrive(&inner, arrays_touched(&inner));
        after.merge(pending_);
      }
      pending_ = std::move(after);
    }
  }

 private:
  Touches arrays_touched(ProgramPoint point) const {
    Touches found;
    for (const int array : draft_.arrays_read[point]) found.insert({true, array, false});
    for (const int array : draft_.arrays_written[point]) found.insert({true, array, true});
    return found;
  }

  Touches touches(const Statement& it) const {
    Touches found = arrays_touched(&it);
    if (it.is_access()) found.insert({false, it.origin.parameter, it.action != Action::Load});
    return found;
  }

  Touches all_touches(const Body& body) const {
    Touches found = arrays_touched(&body);
    walk(body, [&](const Statement& it) {
      found.merge(touches(it));
      for (const Body& inner : it.bodies) found.merge(arrays_touched(&inner));
    });
    return found;
  }

  void arrive(ProgramPoint point, const Touches& touches) {
    Barrier barrier = Barrier::None;
    for (const Touch& next : touches) {
      for (const Touch& earlier : pending_) {
        if (!next.conflicts_with(earlier)) continue;
        const bool is_local = next.is_array && plan_.scratch_bytes == 0;
        barrier = std::max(barrier, is_local ? Barrier::Local : Barrier::Global);
      }
    }
    if (barrier != Barrier::None) {
      plan_.barriers[point] = barrier;
      std::erase_if(pending_,
                    [&](const Touch& it) { return it.is_array || barrier == Barrier::Global; });
    }
    pending_.insert(touches.begin(), touches.end());
  }

  Plan& plan_;
  Draft& draft_;
  Touches pending_;  // since the last barrier
};

}  // namespace

void place_barriers(Plan& plan, Draft& draft) {
  if (plan.item_bits > 0) BarrierPlacer(plan, draft).visit(plan.program.body);
}

}  // namespace ocl::mlir::triton
