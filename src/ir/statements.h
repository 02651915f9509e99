#pragma once

#include <functional>

#include "ir/expressions.h"

// Memory accesses and structured control flow.
namespace ocl::ir {

Value local_id();
Value group_id();

// Only in a kernel's outermost block.
Value allocate_local(DType dtype, int64_t count);
void barrier();

// One element for each lane of `index`.
Value load(Value buffer, Value index);
void store(Value buffer, Value index, Value value);
// Consecutive elements, starting at a scalar index.
Value load_run(Value buffer, Value first, int lanes, bool aligned = false);
void store_run(Value buffer, Value first, Value value, bool aligned = false);
// Zero in the lanes that `mask` leaves out; their index may be anything. The buffer is not empty.
Value load_or_zero(Value buffer, Value index, Value mask);
// Asks a CPU's cache for the line that is `bytes` after an element. It may lie past the buffer.
void prefetch(Value buffer, Value index, int bytes);

void atomic_add(Value buffer, Value index, Value value);
// Stores `desired` if the element is `expected`. Returns what the element was.
Value atomic_swap_if(Value buffer, Value index, Value expected, Value desired);

// Makes the host's next synchronisation raise an error, if `condition` holds in any lane.
void report_if(Value condition, Problem problem, Term value = 0, Term bound = 0);

struct Range {
  Term begin;
  Term end;
  Term step = 1;
  int unroll = 0;
};

using LoopBody = std::function<Values(Value index, const Values& state)>;

// Returns the state after the last iteration.
Values loop(const Range& range, const Values& initial, const LoopBody& body);
void loop(const Range& range, const std::function<void(Value index)>& body);
// `body` yields whether to go round again, then the next state.
Values do_while(const Values& initial, const BlockBody& body);

Values branch(Value condition, const std::function<Values()>& if_true,
              const std::function<Values()>& if_false);
void when(Value condition, const std::function<void()>& body);

}  // namespace ocl::ir
