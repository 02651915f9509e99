#include "kernels/loops/rows.h"

#include <algorithm>

#include "kernels/loops/held_rows.h"
#include "kernels/loops/row_tracer.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using ir::Target;

// Shorter rows are never split, so that a growing sequence keeps its kernels.
constexpr int64_t kShortestSplitRow = 1024;
// Bounds the rounding error of a serial sum, as well as the time in one work-item.
constexpr int64_t kMaxUnitsPerItem = 1024;
// A unit may be visited by several passes, each with a short loop for its tail.
constexpr int64_t kLoopIterationsPerUnit = 32;

constexpr int64_t kGpuElementsPerItem = 32;
constexpr int64_t kGpuUnitsPerSplitItem = 8;
constexpr int64_t kGpuShortestRun = 16;
constexpr int64_t kCpuElementsPerItem = 16384;
constexpr int64_t kCpuItemsPerCore = 4;
constexpr int kCpuLanes = 16;  // a cache line of floats
constexpr int64_t kCpuShortestWideRow = 512;
constexpr int64_t kCpuLinesInBand = 16;

// Whether the bulk of the memory is nearer together across rows than along them.
bool runs_across_rows(const Operands& operands, const Axis& rows, const Axis& elements) {
  size_t largest = 0;
  int64_t most = -1;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].kind == Operand::Kind::Read && operands[i].buffer.extent > most) {
      most = operands[i].buffer.extent;
      largest = i;
    }
  }
  return rows.locality(largest) > elements.locality(largest);
}

Walk walk_across(const Target& target, const Operands& operands, const Axis& rows,
                 const Axis& elements) {
  for (const int lanes : {target.is_cpu() ? kCpuLanes : 4, 4}) {
    if (rows.inner_size() % lanes != 0) continue;
    if (target.is_cpu()) return Walk::exact(rows, lanes, false);
    if (has_aligned_runs(operands, lanes, rows, {&elements})) return Walk::exact(rows, lanes, true);
  }
  return Walk::exact(rows, 1, false);
}

Walk walk_along(const Target& target, const Operands& operands, const Axis& rows,
                const Axis& elements) {
  Walk walk = Walk::vectorized(target, operands, elements, {&rows});
  // A CPU's own prefetcher stops at each page's end, and between a row's passes.
  walk.shape.prefetches = target.is_cpu();
  // Each step of a CPU's sum waits for the last, so two registers take turns.
  if (target.is_cpu() && elements.inner_size() >= kCpuShortestWideRow) {
    walk.shape.lanes = std::min<uint8_t>(2 * walk.shape.lanes, kCpuLanes);
  }
  return walk;
}

// A CPU prefetches only a few dozen streams, and none past the end of a page. So it sums the
// columns of a large matrix in bands of a few lines, each from end to end.
bool goes_in_bands(const Target& target, const Axis& rows, const Axis& elements) {
  constexpr int64_t kShortestLine = 256;
  constexpr int64_t kFewestElements = 1 << 19;
  constexpr int64_t kMostElements = 1 << 26;  // bounds the memory of the bands' sums
  const int64_t count = rows.count() * elements.count();
  return target.is_cpu() && rows.inner_size() >= kShortestLine &&
         elements.inner_size() >= 4 * kCpuLinesInBand &&
         elements.count() <= kCpuLinesInBand * kMaxUnitsPerItem && count >= kFewestElements &&
         count <= kMostElements;
}

void share_in_bands(RowPlan& plan) {
  constexpr int64_t kColumnsPerItem = 4096;
  log_schedule("cpu rows in bands");
  plan.elements.unit_length = kCpuLinesInBand;
  plan.splits = plan.elements.units();
  plan.rows_per_group =
      ceil_div(plan.rows.units(), ceil_div(plan.rows.axis.count(), kColumnsPerItem));
}

void share_on_cpu(RowPlan& plan, const Target& target) {
  const int64_t row_cost = std::max<int64_t>(plan.elements.axis.count(), 1) * plan.rows.shape.lanes;
  plan.rows_per_group = ceil_div(kCpuElementsPerItem, row_cost);
  if (plan.rows.units() < target.compute_units) {
    plan.splits = std::min(kCpuItemsPerCore * target.compute_units,
                           row_cost / (kCpuItemsPerCore * kCpuElementsPerItem));
  }
}

void share_on_gpu(RowPlan& plan, const Target& target, int64_t elements_per_item) {
  const int64_t group_size = group_size_for(target);
  const int64_t rows = plan.rows.units();
  const int64_t units = plan.elements.units();
  const int64_t wanted_items = kGpuItemsPerComputeUnit * target.compute_units;
  const int64_t to_fill_device = power_of_two_above(wanted_items / rows);
  if (plan.across) {
    int64_t side_by_side = std::min({power_of_two_above(rows), kGpuCoalescedItems, group_size});
    // A small matrix is bound by latency, so more groups are worth more than longer runs.
    const bool is_small = rows * units <= wanted_items * kGpuUnitsPerSplitItem;
    while (is_small && side_by_side * plan.rows.shape.lanes > kGpuShortestRun &&
           ceil_div(rows, side_by_side) < target.compute_units) {
      side_by_side /= 2;
    }
    plan.members = std::min(to_fill_device, group_size / side_by_side);
  } else {
    const int64_t to_keep_busy = power_of_two_above(plan.elements.axis.count()) / elements_per_item;
    const int64_t to_coalesce = kGpuCoalescedItems / plan.elements.shape.lanes;
    plan.members = std::max({to_fill_device, to_coalesce, to_keep_busy});
  }
  plan.members = std::min({plan.members, power_of_two_above(units), group_size});
  plan.rows_per_group = group_size / plan.members;
  if (plan.elements.axis.count() >= kShortestSplitRow) {
    plan.splits = std::min(wanted_items / (rows * plan.members),
                           units / (plan.members * kGpuUnitsPerSplitItem));
  }
}

void share_work(RowPlan& plan, const Target& target, int elements_per_item) {
  if (target.is_cpu()) {
    share_on_cpu(plan, target);
  } else {
    share_on_gpu(plan, target, elements_per_item > 0 ? elements_per_item : kGpuElementsPerItem);
  }
  int64_t most_units = kMaxUnitsPerItem;
  if (target.faults.loop_limit > 0) {
    most_units = std::min(most_units, target.faults.loop_limit / kLoopIterationsPerUnit);
  }
  plan.splits = std::max(
      {int64_t{1}, plan.splits, ceil_div(plan.elements.units(), plan.members * most_units)});
}

// Rounding depends on the order, so a row cannot be split to get round a driver's loop limit.
void leave_rows_whole(RowPlan& plan, const Target& target, const char* name) {
  const int64_t longest = target.faults.loop_limit / kLoopIterationsPerUnit;
  require(target.faults.loop_limit == 0 || plan.elements.units() <= longest,
          "{}: this driver cuts long loops short, so it reduces at most {} elements in order", name,
          longest);
  plan.rows_per_group = group_size_for(target);
}

// The nest with only `count` positions of one dimension, from `first` on.
OperandList narrowed(const Operands& operands, size_t rank, size_t dim, int64_t first,
                     int64_t count) {
  OperandList list;
  for (size_t i = 0; i < operands.size(); ++i) {
    Operand& it = list.emplace_back(operands[i]);
    it.first += first * it.stride(dim, rank);
    if (dim + it.sizes.size() < rank) continue;
    int64_t& size = it.sizes[dim + it.sizes.size() - rank];
    size = std::min(size, count);
  }
  return list;
}

// A CPU's vectors across rows must divide their number, so a large matrix leaves the odd ones to a
// launch of their own.
bool has_odd_rows(const Target& target, const Axis& rows, const Axis& elements, int64_t innermost) {
  return goes_in_bands(target, rows, elements) && innermost == rows.inner_size() &&
         innermost % kCpuLanes != 0;
}

}  // namespace

void run_rows(const char* name, Passes passes, DimSet reduced, const Operands& operands,
              const launch::Closure<Row&>& program, int state_values, int elements_per_item) {
  const Dims shape = operands.broadcast_shape();
  const int device = operands.device();
  launch::Launcher& launcher = launch::launcher(device);
  const Target& target = launcher.target();
  const Dims row_order = memory_order(operands, shape, ~reduced, Operand::Kind::Read);
  const Axis rows(operands, shape, row_order);
  const bool in_order = passes == Passes::InOrder;
  Dims order = memory_order(operands, shape, reduced, Operand::Kind::Read);
  if (in_order) std::ranges::sort(order, std::greater());
  const Axis elements(operands, shape, order);
  if (rows.count() == 0) return;

  const bool across = in_order || runs_across_rows(operands, rows, elements);
  if (across && rows.count() > 1 && has_odd_rows(target, rows, elements, shape[row_order[0]])) {
    const int64_t odd = rows.inner_size() % kCpuLanes;
    const int64_t even = rows.inner_size() - odd;
    for (const auto& [first, count] : {std::pair(int64_t{0}, even), std::pair(even, odd)}) {
      const OperandList list = narrowed(operands, shape.size(), row_order[0], first, count);
      Operands part;
      for (const Operand& it : list) part.add(it);
      run_rows(name, passes, reduced, part, program, state_values, elements_per_item);
    }
    return;
  }
  const auto walk_elements = [&] {
    if (in_order) return Walk::exact(elements, 1, false);
    return across ? Walk::elementwise(target, elements)
                  : walk_along(target, operands, rows, elements);
  };
  RowPlan plan = {
      across ? walk_across(target, operands, rows, elements) : Walk::exact(rows, 1, false),
      walk_elements(), across, state_values};
  if (passes == Passes::Several && !across) {
    // A held row has many loads in flight even without vectors.
    const bool is_split_up = target.faults.splits_vector_accesses && plan.elements.shape.lanes == 4;
    const Walk units = is_split_up ? Walk::elementwise(target, elements) : plan.elements;
    if (const auto held = HeldRows::choose(target, operands, plan.rows, units)) {
      log_schedule("gpu rows held");
      return held->run(name, operands, plan.rows, units, program);
    }
  }
  if (in_order) {
    leave_rows_whole(plan, target, name);
  } else if (across && passes == Passes::Any && goes_in_bands(target, rows, elements)) {
    share_in_bands(plan);
  } else {
    share_work(plan, target, elements_per_item);
    plan.subgroup_width = tested_subgroup_width(device);
    if (plan.splits > 1) {
      log_schedule(across ? "rows across, split" : "rows along, split");
    } else {
      log_schedule(across ? "rows across" : "rows along");
    }
  }

  const int64_t partial_count = plan.splits > 1 ? plan.partials_per_value() * state_values : 0;
  const Scratch partials(device, DType::U64, {partial_count});
  plan.partials = partials.view().buffer();
  const int64_t row_groups = ceil_div(plan.rows.units(), plan.rows_per_group);
  plan.launched_splits = plan.splits;
  const int64_t work = rows.count() * elements.count() * launch::kWorkPerElement;
  for (;; ++plan.phase) {
    const auto next = static_cast<NextPhase>(
        launcher.run(name,
                     {row_groups * plan.launched_splits, group_size_for(target),
                      work / plan.splits * plan.launched_splits},
                     launch::with(TraceRows(), operands, plan, program)));
    if (next == NextPhase::None) return;
    plan.launched_splits = next == NextPhase::VisitsElements ? plan.splits : 1;
  }
}

}  // namespace ocl::kernels
