#pragma once

#include "ir/builder.h"
#include "ir/target.h"

// Where work-items meet, beyond the plain `barrier`. All of a group must take the same path there.
namespace ocl::ir {

// A Barrier's attribute.
enum class Collective : uint8_t {
  LocalBarrier,
  GlobalBarrier,
  Fence,
  DeviceFence,  // for drivers whose plain fence reaches no further than the group
  PtxFence,
  LoadBlocks,
  LoadTransposedBlocks,
  Multiply,
};

bool has_collective(const Block& block, Collective kind);

// Also orders the group's accesses to global memory.
void global_barrier();
// Orders a work-item's accesses as other groups see them.
void device_fence(const Target& target);

// The instructions of kernels/tuned/ptx.cl. The kernel's tuned source must define them, and is then
// only a preamble to its `main`.
Value load_blocks(Value buffer, Value line, bool is_transposed);
Value multiply_fragments(Value sums, Value a, Value b);
bool uses_tensor_cores(const Function& function);

}  // namespace ocl::ir
