#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

// What a work-item may hold beside a dot's sums.
constexpr int64_t kSpareBytes = 64;
constexpr int64_t kSpareBytesOfMany = 128;

// An earlier load must not pass anything that it is ordered after.
bool allows_earlier_loads(const Plan& plan, const Body& body) {
  bool allows = true;
  walk(body, [&](const Statement& it) {
    const auto barrier = plan.barriers.find(&it);
    allows &= !it.is_loop() && it.action != Action::Store && it.action != Action::Atomic &&
              it.action != Action::Fence &&
              (barrier == plan.barriers.end() || barrier->second != Barrier::Global);
  });
  return allows;
}

bool has_array(const Plan& plan, const Node* node) {
  const auto placement = plan.placements.find(node);
  return placement != plan.placements.end() && placement->second.array;
}

class Forecaster {
 public:
  Forecaster(const Plan& plan, const Statement& loop) : plan_(plan), loop_(loop) {
    walk(loop.bodies[0],
         [&](const Statement& it) { made_inside_.insert(it.outputs.begin(), it.outputs.end()); });
  }

  // Nothing unless the load's inputs follow from the loop's index and scalar variables.
  std::optional<Prefetch> forecast(const Statement& load) const {
    Prefetch prefetch = {&load};
    std::set<const Node*> needed;
    for (Nodes open = load.inputs; !open.empty();) {
      const Node* node = open.back();
      open.pop_back();
      if (!needed.insert(node).second) continue;
      const std::optional<Nodes> sources = sources_of(node);
      if (!sources) return std::nullopt;
      open.insert(open.end(), sources->begin(), sources->end());
    }
    for (const Statement& it : loop_.bodies[0].statements) {
      if (it.action == Action::Compute && it.outputs[0]->bits() == 0 &&
          needed.contains(it.outputs[0])) {
        prefetch.scalars.push_back(it.outputs[0]);
      }
    }
    for (size_t i = 0; i < loop_.outputs.size(); ++i) {
      if (needed.contains(loop_.outputs[i])) prefetch.variables.push_back(i);
    }
    return prefetch;
  }

 private:
  std::optional<Nodes> sources_of(const Node* node) const {
    if (has_array(plan_, node)) return std::nullopt;
    const auto variable = std::ranges::find(loop_.outputs, node);
    if (variable != loop_.outputs.end()) {
      if (node->bits() > 0) return std::nullopt;
      return Nodes{loop_.bodies[0].yields[variable - loop_.outputs.begin()]};
    }
    const bool is_scalar_map = node->kind == Node::Kind::Map && node->bits() == 0;
    const bool is_materialized =
        is_scalar_map || node->kind == Node::Kind::Stored || plan_.block_loops.contains(node);
    if (!is_materialized) return node->operands;
    if (!made_inside_.contains(node)) return Nodes{};
    return is_scalar_map ? std::optional(node->operands) : std::nullopt;
  }

  const Plan& plan_;
  const Statement& loop_;
  std::set<const Node*> made_inside_;
};

void choose_in_loop(Plan& plan, const Statement& loop) {
  const Forecaster forecaster(plan, loop);
  int64_t spare = plan.target.has_many_registers() ? kSpareBytesOfMany : kSpareBytes;
  for (const Statement& it : loop.bodies[0].statements) {
    if (it.action != Action::Load || !has_array(plan, it.outputs[0])) continue;
    const BlockLoop& block_loop = plan.block_loops.at(it.outputs[0]);
    const int64_t register_bytes =
        std::max(byte_size(it.outputs[0]->dtype) << block_loop.lane_bits, kWordBytes);
    const int64_t bytes = register_bytes << (block_loop.layout.own_bits() - block_loop.lane_bits);
    if (block_loop.is_rolled || bytes > spare) continue;
    if (std::optional<Prefetch> prefetch = forecaster.forecast(it)) {
      plan.prefetches[&loop].push_back(std::move(*prefetch));
      spare -= bytes;
    }
  }
}

}  // namespace

void choose_prefetches(Plan& plan) {
  if (plan.item_bits == 0) return;
  walk(plan.program.body, [&](const Statement& it) {
    if (it.action == Action::For && allows_earlier_loads(plan, it.bodies[0]))
      choose_in_loop(plan, it);
  });
}

}  // namespace ocl::mlir::triton
