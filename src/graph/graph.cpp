#include "graph/graph.h"

#include <algorithm>

#include "graph/module/module.h"
#include "support/error.h"

namespace ocl::graph {
namespace {

constexpr size_t kMostNodes = 250'000;

bool decodes(const Node& node) {
  constexpr double kMostWeightsInElement = 8;
  if (node.body == nullptr) return is_integer(node.dtype);
  return !node.body->reduces && node.dtype != DType::Bool &&
         std::ranges::any_of(node.sources(), [&](const Node* source) {
           return source->is_decoded &&
                  source->elements() * kMostWeightsInElement >= node.elements();
         });
}

// A load of `part` of the owner's body, from a new node that has the axes which it varies with.
Expr stored_part(Graph& graph, const Node& owner, Expr part) {
  Shape shape = owner.shape;
  Exprs position = axes_of(shape);
  for (size_t d = 0; d < shape.size(); ++d) {
    if (part->uses(d)) continue;
    shape[d] = call("minimum", {shape[d], index(1)});
    position[d] = index(0);
  }
  if (part->uses(kInnerAxis)) {
    const Expr inner =
        find(part, [](Expr it) { return it->op == Op::Axis && it->uses(kInnerAxis); })[0];
    const Expr last = axis(shape.size(), inner->operands[0]);
    part = rewrite(part, [&](Expr it) { return it == inner ? last : nullptr; });
    shape.push_back(inner->operands[0]);
    position.push_back(inner);
  }
  return graph
      .append({.dtype = part->dtype, .shape = shape, .body = part, .origins = owner.origins})
      .at(position);
}

bool can_be_stored(Expr part) {
  return !part->is_index && !is_narrow_float(part->dtype) && part->op != Op::Check &&
         !(part->reduces && part->uses(kInnerAxis));
}

}  // namespace

std::vector<Node*> Node::sources() const {
  std::vector<Node*> list;
  if (body == nullptr) return list;
  std::unordered_set<const Node*> seen;
  for (const Expr it : subexpressions(body)) {
    if (it->node != nullptr && seen.insert(it->node).second) list.push_back(it->node);
  }
  return list;
}

Node* Node::copied() const {
  const bool is_copy = body != nullptr && body->op == Op::Load && known(body->operands[1]) == 1 &&
                       body->node->dtype == dtype && count(body->node->shape) == count(shape) &&
                       body->operands[0] == flatten(axes_of(shape), shape);
  return is_copy ? body->node : nullptr;
}

Expr Tensor::at(const Exprs& position, Expr mask) const {
  require(position.size() == shape.size(), "a tensor of {} dimensions has {} indices", shape.size(),
          position.size());
  if (node->body != nullptr && node->body->op == Op::Constant && !node->is_opaque)
    return node->body;
  const DType dtype = compute_type(node->dtype);
  if (known(mask) == 0 || known(count(shape)) == 0) return literal(dtype, 0);
  return ExpressionPool::keep(
      {.op = Op::Load, .dtype = dtype, .operands = {flatten(position, shape), mask}, .node = node});
}

Expr Tensor::buffer() const {
  return ExpressionPool::keep({.op = Op::Buffer, .dtype = node->dtype, .node = node});
}

Tensor Graph::add(Node node) {
  if (node.body != nullptr && node.body->depth > 2 * kLongestChain) {
    node.body = rewrite(node.body, [&](Expr it) {
      return it->depth >= kLongestChain && can_be_stored(it) ? stored_part(*this, node, it)
                                                             : nullptr;
    });
  }
  return append(std::move(node));
}

Tensor Graph::append(Node node) {
  require<Unsupported>(nodes.size() < kMostNodes, "unrolled, a function is limited to {} tensors",
                       kMostNodes);
  require<Unsupported>(node.shape.size() <= kMostAxes, "a tensor is limited to {} dimensions",
                       kMostAxes);
  node.id = nodes.size();
  node.block = block;
  if (node.body != nullptr) {
    if (node.body->is_index) node.body = cast(node.body, DType::I64);
    require(node.body->dtype == compute_type(node.dtype), "a tensor of {} is given elements of {}",
            name_of(node.dtype), name_of(node.body->dtype));
  }
  node.is_decoded = decodes(node);
  Node* kept = nodes.emplace_back(std::make_unique<Node>(std::move(node))).get();
  return {kept, kept->shape};
}

void Graph::add_step(std::string_view step, Exprs operands, std::string setting) {
  append({.dtype = DType::Bool,
          .body =
              ExpressionPool::keep({Op::Routine, DType::Bool, false, step, 0, std::move(operands)}),
          .is_opaque = true,
          .is_effect = true,
          .setting = std::move(setting)});
}

Expr Graph::new_symbol() {
  return ExpressionPool::keep({.op = Op::Symbol, .is_index = true, .number = symbols++});
}

Expr Graph::new_register(bool is_signed) {
  has_registers = true;
  return ExpressionPool::keep(
      {Op::Symbol, DType::I64, true, is_signed ? kSigned : "extent", symbols++});
}

void Graph::require_that(Expr holds, const std::string& complaint) {
  if (known(holds) == 1 || !checked.emplace(holds, Shape()).second) return;
  if (block > 0 || has_registers) return add_step(Dispatch::kRequire, {holds}, complaint);
  requirements.push_back({holds, complaint});
}

void Graph::check(Expr holds, const Shape& shape, const std::string& complaint,
                  const std::string& origin, std::string_view reporter, Exprs shown) {
  Node node = {.dtype = DType::Bool,
               .shape = shape,
               .body = holds,
               .origins = {origin},
               .assertion = complaint};
  if (!reporter.empty()) {
    shown.insert(shown.begin(), holds);
    node.body = ExpressionPool::keep({Op::Check, DType::Bool, false, reporter, 0, shown});
  }
  for (size_t d = 0; d < shape.size(); ++d) {
    if (!node.body->uses(d)) node.shape[d] = call("minimum", {shape[d], index(1)});
  }
  if (checked.emplace(node.body, node.shape).second) add(std::move(node));
}

void Graph::forget_path() {
  read_sizes.clear();
  checked.clear();
}

}  // namespace ocl::graph
