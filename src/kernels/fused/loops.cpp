#include "kernels/fused/schedule.h"
#include "kernels/fused/tracer.h"
#include "kernels/loops/map.h"
#include "kernels/pointwise/transpose.h"

namespace ocl::kernels::fused {
namespace {

// A vector is gathered lane by lane, so with more, vectors would only make the code longer.
constexpr int kMostGathersInVectors = 6;

bool updates_in_place(const Program& program) {
  const NodeIds loads = program.find(Opcode::Load);
  return std::ranges::any_of(program.find(Opcode::Store), [&](NodeId store) {
    return std::ranges::any_of(loads, [&](NodeId load) {
      return program[load].operands[0] == program[store].operands[0];
    });
  });
}

class Loops final : public Schedule {
 public:
  Loops(const Program& program, const LoopNest& nest)
      : binding_(program, nest, program.effects(), {}),
        inner_(nest.inner()),
        may_repeat_(!binding_.has_masked_operands() && !binding_.has_other_effects() &&
                    !updates_in_place(program)) {
    int passes = 0;
    for (const Node& node : program.nodes) {
      if (node.is_reduction()) state_values_ += static_cast<int>(node.operands.size());
      passes = std::max(passes, node.pass + (node.is_effect() && node.is_inner ? 1 : 0));
    }
    if (passes > 1 && !binding_.has_masked_operands()) passes_ = Passes::Several;
    const auto needs_order = [](const Node& it) {
      return it.reducer != nullptr && it.reducer->needs_order;
    };
    if (std::ranges::any_of(program.nodes, needs_order)) passes_ = Passes::InOrder;
  }

  void run(const char* name, const Launch& launch) const override {
    const std::vector<Operand> list = binding_.operands(launch);
    Operands operands;
    for (const Operand& operand : list) operands.add(operand);
    const Binding::Bound bound = {binding_, launch};
    if (inner_.any()) {
      return run_rows(name, passes_, inner_, operands, launch::with(TraceRow(), bound),
                      state_values_);
    }
    if (may_repeat_ && map_in_tiles(name, operands, launch::with(TraceMap(), bound))) return;
    const bool has_vectors = binding_.computed_accesses() <= kMostGathersInVectors;
    run_map(name, has_vectors ? Lanes::Vector : Lanes::Scalar, operands,
            launch::with(TraceMap(), bound));
  }

 private:
  Binding binding_;
  DimSet inner_;
  bool may_repeat_;
  Passes passes_ = Passes::Any;
  int state_values_ = 0;
};

}  // namespace

std::unique_ptr<Schedule> schedule_loops(const Program& program, const LoopNest& nest) {
  return std::make_unique<Loops>(program, nest);
}

}  // namespace ocl::kernels::fused
