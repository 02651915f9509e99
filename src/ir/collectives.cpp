#include "ir/collectives.h"

namespace ocl::ir {
namespace {

Values meet(Collective kind, const Values& operands = {}, const Types& results = {}) {
  return Builder::active().emit({Op::Barrier, operands, static_cast<int64_t>(kind)}, results);
}

}  // namespace

void global_barrier() { meet(Collective::GlobalBarrier); }

// NVIDIA's mem_fence reaches no further than the group.
void device_fence(const Target& target) {
  if (target.inline_ptx) {
    meet(Collective::PtxFence);
  } else {
    meet(target.faults.fence_has_group_scope ? Collective::DeviceFence : Collective::Fence);
  }
}

Value load_blocks(Value buffer, Value line, bool is_transposed) {
  return meet(is_transposed ? Collective::LoadTransposedBlocks : Collective::LoadBlocks,
              {buffer, line}, {{DType::U32, 4}})[0];
}

Value multiply_fragments(Value sums, Value a, Value b) {
  return meet(Collective::Multiply, {sums, a, b}, {sums.type()})[0];
}

bool has_collective(const Block& block, Collective kind) {
  bool found = false;
  walk(block, [&](const Instruction& it) {
    found |= it.op == Op::Barrier && static_cast<Collective>(it.attribute) == kind;
  });
  return found;
}

bool uses_tensor_cores(const Function& function) {
  return has_collective(function.body, Collective::Multiply);
}

}  // namespace ocl::ir
