#pragma once

#include "kernels/fused/wiring.h"
#include "kernels/loops/rows.h"

// The bodies that turn a wired program into IR, one for each kind of schedule.
namespace ocl::kernels::fused {

// These two find the wiring's operands at the current Position.
struct TraceMap {
  void operator()(const Wiring::Staged& wiring) const;
};
// What one pass over a row computes, a later one computes again, unless the row is held.
struct TraceRow {
  void operator()(Row& row, const Wiring::Staged& wiring) const;
};

// A Formula that runs the program's effects, with the shared value as the given node.
struct TraceFinish {
  void operator()(Values& values, const Wiring::Staged& wiring) const;
};
// A Formula that makes a node's value the shared one.
struct TraceFactor {
  void operator()(Values& values, const Wiring::Staged& wiring, NodeId factor) const;
};

// Of a wiring without operands.
Value trace_value(const Wiring::Staged& wiring, NodeId id);

}  // namespace ocl::kernels::fused
