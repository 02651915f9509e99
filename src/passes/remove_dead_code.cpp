#include "passes/remove_dead_code.h"

#include <algorithm>

namespace ocl::passes {
namespace {

using namespace ir;

bool is_needed(const Instruction& instruction, const std::vector<bool>& used) {
  return has_effect(instruction.op) ||
         std::ranges::any_of(instruction.results, [&](Value value) { return used[value.id]; }) ||
         std::ranges::any_of(instruction.blocks,
                             [](const Block& block) { return contains(block, has_effect); });
}

// Users come after definitions, so one backward sweep sees every use first.
void sweep(Block& block, std::vector<bool>& used) {
  for (const Value value : block.yields) used[value.id] = true;
  std::vector<Instruction> kept;
  for (auto it = block.instructions.rbegin(); it != block.instructions.rend(); ++it) {
    if (!is_needed(*it, used)) continue;
    for (Block& inner : it->blocks) sweep(inner, used);
    for (const Value value : it->operands) used[value.id] = true;
    kept.push_back(std::move(*it));
  }
  std::ranges::reverse(kept);
  block.instructions = std::move(kept);
}

}  // namespace

Function remove_dead_code(Function function) {
  std::vector<bool> used(function.types.size());
  sweep(function.body, used);
  return function;
}

}  // namespace ocl::passes
