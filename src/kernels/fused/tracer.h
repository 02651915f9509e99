#pragma once

#include "kernels/fused/binding.h"
#include "kernels/loops/rows.h"

// The bodies that turn a bound program into IR, one for each kind of schedule.
namespace ocl::kernels::fused {

// These two find the binding's operands at the current Position.
struct TraceMap {
  void operator()(const Binding::Staged& binding) const;
};
// What one pass over a row computes, a later one computes again, unless the row is held.
struct TraceRow {
  void operator()(Row& row, const Binding::Staged& binding) const;
};

// A Formula that runs the program's effects, with the shared value as the given node.
struct TraceFinish {
  void operator()(Values& values, const Binding::Staged& binding) const;
};
// A Formula that makes a node's value the shared one.
struct TraceFactor {
  void operator()(Values& values, const Binding::Staged& binding, NodeId factor) const;
};

// Of a binding without operands.
Value trace_value(const Binding::Staged& binding, NodeId id);

}  // namespace ocl::kernels::fused
