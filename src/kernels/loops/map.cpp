#include "kernels/loops/map.h"

#include <algorithm>

#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Below this, waking a second CPU thread costs more than it saves.
constexpr int64_t kCpuVectorsPerItem = 2048;
constexpr int64_t kCpuHeavyItemsPerCore = 16;
constexpr int64_t kCpuShortRun = 3;

constexpr auto kGpuSchedule = [](Kernel& kernel, const StagedOperands& operands,
                                 const StagedWalk& walk, const std::function<void()>& body) {
  const Value unit = group_id() * kernel.group_size + local_id();
  when(unit < walk.units, [&] { walk.for_each({&operands, origin(operands)}, unit, body); });
};

constexpr auto kCpuSchedule = [](Kernel&, const StagedOperands& operands, const StagedWalk& walk,
                                 const std::function<void()>& body, Value units_per_item) {
  const Value first = group_id() * units_per_item;
  loop({first, first + min(units_per_item, walk.units - first)},
       [&](Value unit) { walk.for_each({&operands, origin(operands)}, unit, body); });
};

// A CPU works out every operand's offset at the start of each innermost run. For runs of two or
// three, such as rotary pairs, that costs more than to stride along the next dimension.
Axis axis_for(Lanes lanes, const Target& target, const Operands& operands, const Dims& shape) {
  Dims order = memory_order(operands, shape, ~DimSet(), Operand::Kind::Write);
  Axis axis(operands, shape, order);
  // Other bodies gather or scatter, and need the order for their locality.
  const bool is_light = target.is_cpu() && lanes == Lanes::Vector;
  if (!is_light || axis.rank() < 2 || axis.size(0) > kCpuShortRun ||
      axis.size(1) < target.vector_lanes) {
    return axis;
  }
  const auto end_of = [&](auto dim, int64_t size) {
    while (size > 1) size /= shape[*dim++];
    return dim;
  };
  const auto second = end_of(order.begin(), axis.size(0));
  std::rotate(order.begin(), second, end_of(second, axis.size(1)));
  return {operands, shape, order};
}

Walk walk_for(Lanes lanes, const Target& target, const Operands& operands, const Axis& axis) {
  switch (lanes) {
    case Lanes::Vector: return Walk::vectorized(target, operands, axis);
    case Lanes::Scalar:
    case Lanes::Serial: return Walk::elementwise(target, axis);
    default: return Walk::exact(axis, 1, false);
  }
}

}  // namespace

void run_map(const char* name, Lanes lanes, const Operands& operands,
             const launch::Closure<>& body) {
  const Dims shape = operands.broadcast_shape();
  launch::Launcher& launcher = launch::launcher(operands.device());
  if (product(shape) == 0) return;
  const Target& target = launcher.target();
  const Axis axis = axis_for(lanes, target, operands, shape);
  const Walk walk = walk_for(lanes, target, operands, axis);

  if (target.is_cpu()) {
    int64_t units_per_item = ceil_div(kCpuVectorsPerItem * walk.shape.lanes, walk.longest_unit());
    if (lanes == Lanes::Serial) units_per_item = walk.units();
    if (lanes == Lanes::Heavy) {
      units_per_item = ceil_div(walk.units(), kCpuHeavyItemsPerCore * target.compute_units);
    }
    launcher.run(name, {ceil_div(walk.units(), units_per_item), 1},
                 launch::with(kCpuSchedule, operands, walk, body, units_per_item));
  } else {
    const int group_size = group_size_for(target);
    // Other bodies may loop for any length of time.
    const int64_t work = lanes == Lanes::Vector ? axis.count() * launch::kWorkPerElement : 0;
    launcher.run(name, {ceil_div(walk.units(), group_size), group_size, work},
                 launch::with(kGpuSchedule, operands, walk, body));
  }
}

}  // namespace ocl::kernels
