#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

#include "graph/kernel_form.h"
#include "graph/passes/passes.h"
#include "kernels/fused/limits.h"

// Nodes are taken from the last to the first, so a user has taken in all that it will of what lies
// between it and the node at hand.
namespace ocl::graph {
namespace {

constexpr size_t kMostValues = 400;
// Each merge makes its user's body anew, so these keep the time linear in a chain's length.
// Reshapes of transposes nest their divisions, and are faster in several kernels anyway.
constexpr int kMostMerges = 96;
constexpr size_t kMostIndices = 1000;
constexpr size_t kMostDivisions = 48;
// Computing an element twice is cheaper than storing it and loading it twice.
constexpr double kMostRepeats = 2;

size_t divisions_in(Expr x) {
  return find(x, [](Expr it) { return it->is_call("floor_divide") && !it->is_size; }).size();
}

bool is_strided(Expr x) {
  return x->op == Op::Load && x->moves && known(x->operands[1]) == 1 &&
         divisions_in(x->operands[0]) == 0;
}

Exprs loads_in(Expr body, const Node* of = nullptr) {
  return find(body,
              [&](Expr it) { return it->node != nullptr && (of == nullptr || it->node == of); });
}

Expr masked(Expr body, Expr mask) {
  return rewrite(body, [&](Expr it) -> Expr {
    if (it->op != Op::Load) return nullptr;
    Expression load = *it;
    load.operands[1] = both(mask, load.operands[1]);
    return ExpressionPool::keep(load);
  });
}

Expr inlined(Expr body, const Node& node) {
  return rewrite(body, [&](Expr it) -> Expr {
    if (it->node != &node) return nullptr;
    // The mask may itself load, so it joins the body's loads by way of a stand-in.
    const Expr mask = it->operands[1];
    const Expr stand_in = ExpressionPool::keep({.op = Op::Unknown, .dtype = DType::Bool});
    const Expr placed = substitute(known(mask) == 1 ? node.body : masked(node.body, stand_in),
                                   unflatten(it->operands[0], node.shape));
    return rewrite(placed, [&](Expr part) { return part == stand_in ? mask : nullptr; });
  });
}

// How often a user evaluates a load. What no inner loop moves is hoisted out of it.
double evaluations(const Node& user, const KernelForm& form, Expr load) {
  const bool is_inner = load->uses(kInnerAxis);
  const size_t outer =
      is_inner ? form.row_axis.value_or(user.shape.size()) : std::bit_width(load->axes);
  double total = is_inner ? estimate(form.reductions[0]->operands[0]) : 1;
  for (size_t d = 0; d < outer; ++d) total *= estimate(user.shape[d]);
  return total;
}

class Fuser {
 public:
  Fuser(Graph& graph, bool only_views) : graph_(graph), only_views_(only_views) {}

  void run() {
    for (const auto& node : graph_.nodes | std::views::reverse) {
      std::vector<Node*>& users = users_[node.get()];
      if (node->body == nullptr) continue;
      if (may_vanish(*node, users)) {
        std::erase_if(users, [&](Node* user) { return merge(*user, *node); });
      }
      if (!users.empty() || node->is_result()) record_as_user(*node, node->sources());
    }
  }

 private:
  bool may_vanish(const Node& node, const std::vector<Node*>& users) const {
    if (node.is_opaque || node.body->op == Op::Routine) return false;
    return node.body->moves || users.size() == 1;
  }

  void record_as_user(Node& user, const std::vector<Node*>& sources) {
    for (const Node* source : sources) {
      if (uses_.emplace(source, &user).second) users_[source].push_back(&user);
    }
  }

  bool merge(Node& user, const Node& node) {
    if (node.is_evaluated_once && !user.is_evaluated_once) return false;
    // A long row is reduced in several launches, and the early ones see made-up results.
    if (user.body->op == Op::Check && node.body->reduces) return false;
    const bool moves = node.body->moves;
    // Otherwise a loop would compute again and again what was computed before it.
    if (!moves && node.block != user.block && !user.is_evaluated_once) return false;
    if (!moves && merges_[&user] == kMostMerges) return false;
    if (only_views_ && !moves && !user.body->moves) return false;
    const Exprs loads = loads_in(user.body, &node);
    if (std::ranges::any_of(loads, [](Expr it) { return it->op == Op::Buffer; })) return false;
    if (!moves && !is_worth_computing(user, node, loads)) return false;
    const Expr body = inlined(user.body, node);
    if (!fits_kernel(user, node, body)) return false;

    if (!moves) {
      ++merges_[&user];
      if (user.body->moves) user.origins.clear();
      for (const std::string& origin : node.origins | std::views::reverse) {
        std::erase(user.origins, origin);
        user.origins.insert(user.origins.begin(), origin);
      }
    }
    user.body = body;
    record_as_user(user, node.sources());
    return true;
  }

  bool is_worth_computing(const Node& user, const Node& node, const Exprs& loads) const {
    const KernelForm form(user.shape, user.body);
    double total = 0;
    for (const Expr load : loads) {
      const bool is_inner = load->uses(kInnerAxis);
      if (node.body->reduces && (is_inner || !load->moves || known(load->operands[1]) != 1)) {
        return false;
      }
      if (is_inner && form.contraction != nullptr) {
        if (!node.is_decoded) return false;
      } else {
        total += evaluations(user, form, load);
      }
    }
    return total <= node.elements() * (node.body->reduces ? 1 : kMostRepeats);
  }

  bool fits_kernel(const Node& user, const Node& node, Expr body) const {
    const Exprs parts = subexpressions(body);
    const size_t indices = std::ranges::count_if(parts, &Expression::is_index);
    const size_t divisions = divisions_in(body);
    if (parts.size() - indices > kMostValues || indices > kMostIndices ||
        (divisions > kMostDivisions && divisions > divisions_in(user.body))) {
      return false;
    }
    const KernelForm form(user.shape, body);
    const int most = form.contraction != nullptr ? kernels::fused::kMostContractionAccesses
                                                 : kernels::fused::kMostAccesses;
    if (std::ssize(loads_in(body)) + 1 > most) return false;
    if (form.contraction != nullptr)
      return form.reductions.size() == 1 && fits_contraction(user, node, form.contraction);
    int words = 0;
    for (const Expr it : form.reductions) {
      words += byte_size(it->dtype) == 8 ? 2 : 1;
      if (it->operands[0] != form.reductions[0]->operands[0]) return false;
    }
    if (words > kernels::fused::kMostReducedWords) return false;
    // Outside a row, a reduction runs for each of the user's elements.
    return form.row_axis || std::ranges::all_of(form.reductions, [&](Expr it) {
             return it->axes == flatten(axes_of(user.shape), user.shape)->axes;
           });
  }

  bool fits_contraction(const Node& user, const Node& node, Expr contraction) const {
    const Expr own = flatten(axes_of(user.shape), user.shape);
    if (node.body->reduces && count(user.shape) != count(node.shape)) return false;
    if (contraction->op == Op::Convolution) return contraction->operands[0] == own;
    const Node& owner = node.body->reduces ? node : user;
    const Expr old = KernelForm(owner.shape, owner.body).contraction;
    if (old == nullptr) return false;
    const auto stays_strided = [&](size_t factor) {
      return is_strided(contraction->operands[factor]) || !is_strided(old->operands[factor]);
    };
    return stays_strided(1) && (stays_strided(2) || node.is_decoded);
  }

  Graph& graph_;
  bool only_views_;
  std::map<const Node*, std::vector<Node*>> users_;
  std::set<std::pair<const Node*, const Node*>> uses_;  // each source and its user
  std::map<const Node*, int> merges_;
};

// A scatter can compute its updates as it stores them. Their shape then ends its operands, and its
// body has their axes, so nothing more can be merged into it.
void fuse_updates(Graph& graph) {
  std::map<const Node*, int> users;
  for (const auto& node : graph.nodes) {
    for (const Node* source : node->sources()) ++users[source];
  }
  for (const auto& node : graph.nodes) {
    if (node->body == nullptr || !node->body->is_scatter()) continue;
    Expression scatter = *node->body;
    const Node& updates = *scatter.operands[2]->node;
    if (updates.body == nullptr || updates.body->reduces || updates.is_opaque ||
        updates.is_evaluated_once || updates.block != node->block || users[&updates] > 1) {
      continue;
    }
    scatter.operands[2] = updates.body;
    scatter.operands.insert(scatter.operands.end(), updates.shape.begin(), updates.shape.end());
    node->body = ExpressionPool::keep(std::move(scatter));
  }
  remove_dead_code(graph);
}

}  // namespace

void fuse(Graph& graph, bool only_views) {
  Fuser(graph, only_views).run();
  remove_dead_code(graph);
  if (!only_views) fuse_updates(graph);
}

}  // namespace ocl::graph
