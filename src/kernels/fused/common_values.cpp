#include "kernels/fused/common_values.h"

#include <map>
#include <numeric>

namespace ocl::kernels::fused {

NodeIds common_values(const Program& program, const LoopNest& nest) {
  NodeIds firsts(program.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  if (program.find(Opcode::Reduce).empty()) return firsts;

  std::map<std::vector<int64_t>, NodeId> indices;
  std::map<std::tuple<Opcode, DType, bool, std::string_view, NodeIds>, NodeId> values;
  for (NodeId id = 0; id < program.size(); ++id) {
    const Node& node = program[id];
    NodeId first = id;
    if (const std::optional<Linear>& index = nest.linear(id)) {
      // Sizes that only happen to be equal must not lead to another kernel.
      if (index->is_uniform()) continue;
      std::vector<int64_t> terms(index->strides.begin(), index->strides.end());
      terms.push_back(index->first);
      first = indices.try_emplace(std::move(terms), id).first->second;
    } else if (node.opcode >= Opcode::Add && node.opcode <= Opcode::Check) {
      NodeIds operands = node.operands;
      for (NodeId& operand : operands) operand = firsts[operand];
      first = values.try_emplace({node.opcode, node.dtype, node.is_index, node.name, operands}, id)
                  .first->second;
    }
    if (node.is_inner || !program[first].is_inner) firsts[id] = first;
  }
  return firsts;
}

}  // namespace ocl::kernels::fused
