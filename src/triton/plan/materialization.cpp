#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

using Kind = Node::Kind;

// Instructions that are not worth repeating. Integers may be addresses, which are cheap where their
// runs are regular.
constexpr int kCostlyFloats = 12;
constexpr int kCostlyIntegers = 48;
// Bounds the recursion over formulas.
constexpr int kLongestFormula = 64;

struct Facts {
  int users = 0;
  int loops_around = 0;
  int loops_around_users = 0;
  int cost = 0;
  int length = 0;
  bool reads_data = false;
};

const Node* past_views(const Node* node) {
  return node->kind == Kind::View ? node->operands[0] : node;
}

class Keeper {
 public:
  explicit Keeper(const Plan& plan) : plan_(plan), facts_(plan.program.nodes.size()) {
    count_users(plan.program.body, 0);
    walk(plan.program.body, [&](const Statement& statement) {
      if (statement.action == Action::Compute) consider(statement.outputs[0]);
    });
  }

  std::set<const Node*> materialized;

 private:
  void use(const Nodes& nodes, int loops) {
    for (const Node* node : std::set(nodes.begin(), nodes.end())) {
      Facts& facts = facts_[past_views(node)->id];
      facts.users += node->bits() > past_views(node)->bits() ? 2 : 1;
      facts.loops_around_users = std::max(facts.loops_around_users, loops);
    }
  }

  void count_users(const Body& body, int loops) {
    for (const Statement& statement : body.statements) {
      use(statement.inputs, loops);
      if (statement.action == Action::Compute) {
        facts_[statement.outputs[0]->id].loops_around = loops;
        use(statement.outputs[0]->operands, loops);
      }
      if (statement.action == Action::Dot) {
        keep_factor(statement.inputs[0]);
        keep_factor(statement.inputs[1]);
      }
      if (!statement.is_control()) continue;
      for (const Body& inner : statement.bodies) count_users(inner, loops + statement.is_loop());
    }
    use(body.yields, loops);
  }

  // Each element of a factor is read many times. A CPU wants it converted, and in rows.
  void keep_factor(const Node* copy) {
    if (copy->algebra != Algebra::Copy) return;  // all its elements are one scalar
    const Node* original = past_views(copy->operands[0]);
    if (plan_.target.is_cpu()) {
      materialized.insert(copy);
    } else if (original->kind != Kind::Stored) {
      factors_.emplace(copy, original);
    }
  }

  const Facts& measure(const Node* node) {
    Facts& facts = facts_[node->id];
    if (facts.length > 0 || node->bits() == 0) return facts;
    facts.length = 1;
    facts.cost = node->cost;
    facts.reads_data = node->kind == Kind::Stored;
    if (node->kind == Kind::Stored) return facts;
    for (const Node* operand : node->operands) {
      const Facts& inner = measure(operand);
      facts.reads_data |= inner.reads_data;
      if (materialized.contains(operand)) continue;
      facts.cost = std::min(facts.cost + inner.cost, kCostlyIntegers);
      facts.length = std::max(facts.length, inner.length + 1);
    }
    return facts;
  }

  void consider(const Node* map) {
    const Facts& facts = measure(map);
    if (const auto factor = factors_.find(map); factor != factors_.end()) {
      materialized.insert(computed_.contains(factor->second) ? factor->second : map);
    }
    computed_.insert(map);
    const bool is_repeated = facts.users > 1 || facts.loops_around_users > facts.loops_around;
    const bool is_costly = is_float(map->dtype) ? facts.cost >= kCostlyFloats
                                                : facts.reads_data && facts.cost >= kCostlyIntegers;
    if (map->bits() == 0 || (is_repeated && is_costly) || facts.length >= kLongestFormula) {
      materialized.insert(map);
    }
  }

  const Plan& plan_;
  std::vector<Facts> facts_;
  std::map<const Node*, const Node*> factors_;  // a copy, and the formula that it copies
  std::set<const Node*> computed_;
};

}  // namespace

std::set<const Node*> choose_materialized(const Plan& plan) { return Keeper(plan).materialized; }

}  // namespace ocl::mlir::triton
