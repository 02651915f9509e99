#pragma once

#include "ir/builder.h"
#include "ir/target.h"

// Barriers and fences, beyond the plain `barrier`.
namespace ocl::ir {

// A Barrier's attribute.
enum class BarrierKind : uint8_t {
  Local,
  Global,
  Fence,
  DeviceFence,  // for drivers whose plain fence reaches no further than the group
  PtxFence,
};

bool has_barrier(const Block& block, BarrierKind kind);

// Also orders the group's accesses to global memory.
void global_barrier();
// Orders a work-item's accesses as other groups see them.
void device_fence(const Target& target);

}  // namespace ocl::ir
