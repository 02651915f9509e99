#include "ir/barriers.h"

namespace ocl::ir {
namespace {

void emit_barrier(BarrierKind kind) {
  Builder::active().emit({Op::Barrier, {}, static_cast<int64_t>(kind)}, {});
}

}  // namespace

void global_barrier() { emit_barrier(BarrierKind::Global); }

// NVIDIA's mem_fence reaches no further than the group.
void device_fence(const Target& target) {
  if (target.dialect == Dialect::Ptx) return emit_barrier(BarrierKind::PtxFence);
  emit_barrier(target.faults.fence_has_group_scope ? BarrierKind::DeviceFence : BarrierKind::Fence);
}

bool has_barrier(const Block& block, BarrierKind kind) {
  bool found = false;
  walk(block, [&](const Instruction& it) {
    found |= it.op == Op::Barrier && static_cast<BarrierKind>(it.attribute) == kind;
  });
  return found;
}

}  // namespace ocl::ir
