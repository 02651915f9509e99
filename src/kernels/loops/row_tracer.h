#pragma once

#include "kernels/loops/rows.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {

// How a row program's work is shared out. `members` work-items of a group take a row together, and
// merge as a Team. A row may also be split over several groups. Then the program runs in
// phases, one launch each: phase n merges the partial results of the first n reductions, does the
// stores that follow them, and leaves partial results of the next.
struct RowPlan {
  struct Staged {
    StagedWalk rows;
    StagedWalk elements;
    bool across;
    int state_values;
    bool is_split;
    int phase;
    int subgroup_width;
    Value member_bits;
    Value rows_per_group;
    Value splits;
    Value units_per_split;
    ir::Divisor launched_splits;
    Value partials;
    Value partials_per_value;
  };

  Walk rows;
  Walk elements;
  bool across;  // neighbouring lanes and work-items take neighbouring rows, not elements
  int state_values;
  int64_t members = 1;
  int64_t rows_per_group = 1;
  int64_t splits = 1;
  int64_t launched_splits = 1;
  int phase = 0;
  int subgroup_width = 0;
  launch::Buffer partials = {};  // of 8-byte slots

  int64_t partials_per_value() const { return rows.axis.count() * splits; }
  Staged stage(launch::Arguments& arguments) const;
};

// The kernel's trace_result.
enum class NextPhase : uint8_t { None, VisitsElements, RowsOnly };

struct TraceRows {
  void operator()(ir::Kernel& kernel, const StagedOperands& operands, const RowPlan::Staged& plan,
                  const std::function<void(Row&)>& program) const;
};

}  // namespace ocl::kernels
