#include <algorithm>
#include <map>

#include "graph/passes/passes.h"

namespace ocl::graph {
namespace {

class InPlace {
 public:
  explicit InPlace(const Graph& graph) : nodes_(graph.nodes) {
    for (size_t at = 0; at < nodes_.size(); ++at) {
      const Node& node = *nodes_[at];
      lives_[&node] = {at, at};
      if (node.home != nullptr) writes_[node.home].insert(at);
      for (const Node* source : node.sources()) {
        lives_[source].last =
            source->block == node.block ? std::max(at, lives_[source].last) : kNever;
      }
    }
  }

  void run() {
    for (const auto& node : nodes_) drop_snapshot(*node);
    for (size_t at = 0; at < nodes_.size(); ++at) {
      for (const Node* source : nodes_[at]->sources()) reads_[&source->storage()].insert(at);
    }
    for (const auto& node : nodes_) {
      if (node->home != nullptr && node->is_effect) compute_in_variable(*node);
    }
  }

 private:
  static constexpr size_t kNever = SIZE_MAX;
  using Positions = std::set<size_t>;
  struct Life {
    size_t first;
    size_t last;  // never, if another block reads it
  };

  static size_t next(const Positions& positions, size_t after) {
    const auto found = positions.upper_bound(after);
    return found == positions.end() ? kNever : *found;
  }

  void drop_snapshot(Node& node) {
    Node* variable = node.copied();
    if (variable == nullptr || node.is_result() || !variable->is_variable()) return;
    const auto [first, last] = lives_[&node];
    if (writes_[variable].empty() || last < next(writes_[variable], first)) node.home = variable;
  }

  // A scatter changes only some elements, and so can read and write the same memory.
  static bool can_overwrite(const Node& value, const Node& variable) {
    const auto reads = [&](Expr it) {
      return it->node != nullptr && &it->node->storage() == &variable;
    };
    const Expression& body = *value.body;
    if (!body.is_scatter()) return find(&body, reads).empty();
    return std::none_of(body.operands.begin() + 1, body.operands.end(),
                        [&](Expr it) { return !find(it, reads).empty(); });
  }

  void compute_in_variable(const Node& assignment) {
    Node* value = assignment.copied();
    const Node* variable = assignment.home;
    if (value == nullptr || value->body == nullptr || value->home != nullptr ||
        value->is_result() || value->is_evaluated_once || !known(count(variable->shape))) {
      return;
    }
    const auto [first, last] = lives_[value];
    const size_t at = lives_[&assignment].first;
    if (last >= next(writes_[variable], at) || next(writes_[variable], first) < at ||
        next(reads_[variable], first) <= at || !can_overwrite(*value, *variable)) {
      return;
    }
    value->home = assignment.home;
    writes_[variable].insert(first);
    reads_[variable].merge(reads_[value]);
  }

  const std::vector<std::unique_ptr<Node>>& nodes_;
  std::map<const Node*, Life> lives_;
  std::map<const Node*, Positions> writes_;  // of each variable
  std::map<const Node*, Positions> reads_;   // of each node's memory
};

}  // namespace

void work_in_place(Graph& graph) {
  if (std::ranges::any_of(graph.nodes, [](const auto& it) { return it->is_variable(); })) {
    InPlace(graph).run();
  }
}

}  // namespace ocl::graph
