#include <algorithm>
#include <map>

#include "graph/passes/passes.h"

namespace ocl::graph {
namespace {

// A table that is made from so little may grow to the second size. Weights may not grow at all:
// quantized ones would be stored decoded.
constexpr double kMostSeedBytes = 4 << 10;
constexpr double kMostTableBytes = 64 << 20;

bool has_symbols(const Node& node) {
  return !std::ranges::all_of(node.shape, [](Expr it) { return known(it).has_value(); }) ||
         !find(node.body, [](Expr it) { return it->is_size && !known(it); }).empty();
}

}  // namespace

void evaluate_constants(Graph& graph) {
  std::map<const Node*, double> source_bytes;  // of each constant node, its largest stored source
  for (const auto& node : graph.nodes) {
    if (node->is_opaque) continue;
    if (node->data || node->variable)
      source_bytes[node.get()] = node->elements() * byte_size(node->dtype);
    if (node->body == nullptr || has_symbols(*node)) continue;
    const std::vector<Node*> sources = node->sources();
    if (!std::ranges::all_of(sources, [&](Node* it) { return source_bytes.contains(it); }))
      continue;
    double& largest = source_bytes[node.get()];
    for (const Node* source : sources) largest = std::max(largest, source_bytes[source]);

    const double room =
        largest <= kMostSeedBytes ? kMostTableBytes : (is_float(node->dtype) ? largest : 0);
    node->is_evaluated_once = (node->assertion && node->block == 0) ||
                              (!node->is_result() && !node->body->moves &&
                               node->elements() * byte_size(node->dtype) <= room);
  }
}

}  // namespace ocl::graph
