#include <ranges>

#include "graph/passes/passes.h"

namespace ocl::graph {

void remove_dead_code(Graph& graph) {
  std::set<const Node*> live(graph.inputs.begin(), graph.inputs.end());
  for (const auto& node : graph.nodes | std::views::reverse) {
    if (node->is_result()) live.insert(node.get());
    if (!live.contains(node.get())) continue;
    live.insert(node->home);
    for (const Node* source : node->sources()) live.insert(source);
  }
  std::erase_if(graph.nodes, [&](const auto& node) { return !live.contains(node.get()); });
}

}  // namespace ocl::graph
