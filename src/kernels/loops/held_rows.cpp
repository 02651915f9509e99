#include "kernels/loops/held_rows.h"

#include <bit>
#include <deque>

#include "kernels/loops/subgroup_width.h"
#include "kernels/loops/team.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int64_t kLongestRow = 8192;
// Over all the operands that are held.
constexpr int64_t kElementsPerMember = 32;
// With fewer, a member would spend its time on merging.
constexpr int64_t kFewestSlots = 4;
// Each size is a kernel, so there are only two to an octave.
constexpr int kSlotCounts[] = {0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32};

class HeldRow final : public Row {
 public:
  HeldRow(const Kernel& kernel, const StagedOperands& operands, const StagedWalk& rows,
          const StagedWalk& elements, const HeldRows& shape)
      : team_{kernel.group_size, index_constant(shape.members), local_id() & (shape.members - 1),
              index_constant(1), shape.subgroup_width},
        position_{&operands, origin(operands)} {
    const Value row = group_id() * (kernel.group_size / shape.members) +
                      (local_id() >> std::countr_zero<unsigned>(shape.members));
    // Whoever is past the end stands at the last place, and so needs no branch around a load.
    position_ = rows.start(position_, min(row, rows.units - 1));
    is_real_ = row < rows.units;
    position_.may_store = is_real_ & eq(team_.member, 0);
    for (int i = 0; i < shape.slots; ++i) {
      const Value unit = team_.member + i * shape.members;
      const bool is_filled = i < shape.filled_slots;
      Slot& slot = slots_.emplace_back(Slot{
          i, operands, elements.start(position_, is_filled ? unit : min(unit, elements.units - 1)),
          is_filled ? constant(DType::Bool, true) : unit < elements.units});
      slot.position.may_store = is_real_ & slot.exists;
      hold(slot, rows.axis, elements.axis);
    }
  }

  void trace(const std::function<void(Row&)>& program) {
    position_.visit([&] { program(*this); });
  }

  // Missing slots come last, so they stay out of the chain of merges, whose counts are then known.
  Values reduce(const Reducer& reducer, const std::function<Values()>& element) override {
    Values chain;
    Values own;
    for (const Slot& slot : slots_) {
      visited_ = slot.number;
      const Values unit =
          merge_lanes(reducer, stretch(slot.position.visit(element), slot.position.lanes));
      if (own.empty()) own = reducer.empty_state(types_of(unit));
      chain = chain.empty() ? unit : reducer.combine(chain, unit);
      for (size_t i = 0; i < own.size(); ++i) own[i] = select(slot.exists, chain[i], own[i]);
    }
    return team_.merge(reducer, own);
  }

  void each(const std::function<void()>& element) override {
    when(is_real_, [&] {
      for (const Slot& slot : slots_) {
        visited_ = slot.number;
        Position position = slot.position;
        position.may_store.reset();
        when(slot.exists, [&] { position.visit(element); });
      }
    });
  }

  std::optional<int> held_unit() const override { return visited_; }

 private:
  struct Slot {
    int number;
    StagedOperands operands;
    Position position;
    Value exists;
  };

  // What all rows share, such as a weight, stays in the cache and is not worth registers.
  static void hold(Slot& slot, const StagedAxis& rows, const StagedAxis& elements) {
    slot.position.operands = &slot.operands;
    for (size_t i = 0; i < slot.operands.size(); ++i) {
      StagedOperand& operand = slot.operands[i];
      if (operand.kind != Operand::Kind::Read || !rows.moves(i) || !elements.moves(i)) continue;
      operand.value = slot.position.visit([&] { return Access{static_cast<int>(i)}.load_exact(); });
      operand.kind = Operand::Kind::Scalar;
    }
  }

  Team team_;
  Position position_;
  Value is_real_;
  std::deque<Slot> slots_;
  int visited_ = 0;
};

}  // namespace

std::optional<HeldRows> HeldRows::choose(const Target& target, const Operands& operands,
                                         const Walk& rows, const Walk& elements) {
  const int64_t length = elements.axis.count();
  if (target.is_cpu() || elements.shape.has_tail || length == 0 || length > kLongestRow) {
    return std::nullopt;
  }
  int64_t held = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].kind == Operand::Kind::Read && operands[i].buffer.extent > length &&
        elements.axis.stride(i) != 0) {
      ++held;
    }
  }
  const int64_t to_coalesce = std::min(kGpuCoalescedItems / elements.shape.lanes,
                                       power_of_two_above(elements.units()) / kFewestSlots);
  const int64_t to_fit = power_of_two_above(length * std::max<int64_t>(held, 1));
  const int64_t members = std::max({int64_t{1}, to_coalesce, to_fit / kElementsPerMember});
  // Half the work-items that a device can run keep it busy, as each has many loads in flight.
  if (members > group_size_for(target) ||
      2 * rows.units() * members < kGpuItemsPerComputeUnit * target.compute_units) {
    return std::nullopt;
  }
  const int* slots = std::ranges::lower_bound(kSlotCounts, ceil_div(elements.units(), members));
  // Most models' widths fill every slot. Any other row fills those of the next smaller count.
  const bool is_full = *slots * members == elements.units();
  return HeldRows{static_cast<int>(members), *slots, is_full ? *slots : slots[-1],
                  tested_subgroup_width(operands.device())};
}

void HeldRows::run(const char* name, const Operands& operands, const Walk& rows,
                   const Walk& elements, const launch::Closure<Row&>& program) const {
  constexpr auto kDefinition = [](Kernel& kernel, const StagedOperands& operands,
                                  const StagedWalk& rows, const StagedWalk& elements,
                                  HeldRows shape, const std::function<void(Row&)>& program) {
    HeldRow(kernel, operands, rows, elements, shape).trace(program);
  };
  launch::Launcher& launcher = launch::launcher(operands.device());
  const int group_size = group_size_for(launcher.target());
  const int64_t work = rows.axis.count() * elements.axis.count() * launch::kWorkPerElement;
  launcher.run(
      name, {ceil_div(rows.units(), group_size / members), group_size, work},
      launch::with(kDefinition, operands, rows, elements, launch::Constant{*this}, program));
}

}  // namespace ocl::kernels
