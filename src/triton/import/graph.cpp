#include "triton/import/graph.h"

#include <utility>

namespace ocl::mlir::triton {
namespace {

using Kind = Node::Kind;

constexpr int kMaxBits = 30;
constexpr int kCostOfFunction = 16;

struct Rule {
  std::string_view name;
  Algebra algebra;
  bool is_signed = false;
};

constexpr Rule kRules[] = {
    {"arith.addi", Algebra::Add},
    {"arith.subi", Algebra::Subtract},
    {"arith.muli", Algebra::Multiply},
    {"arith.divsi", Algebra::Divide, true},
    {"arith.divui", Algebra::Divide},
    {"arith.remsi", Algebra::Remainder, true},
    {"arith.remui", Algebra::Remainder},
    {"arith.extsi", Algebra::Resize, true},
    {"arith.extui", Algebra::Resize},
    {"arith.trunci", Algebra::Resize},
    {"arith.index_cast", Algebra::Resize, true},
    {"arith.select", Algebra::Select},
    {"arith.minsi", Algebra::Extreme},
    {"arith.maxsi", Algebra::Extreme},
};

// Tracing the function once finds its type and its cost, and raises its errors at their place.
void try_out(Node& map) {
  ir::Types types;
  for (const Node* operand : map.operands) types.push_back({operand->dtype});
  ir::Builder builder("an operation on these types", types);
  map.dtype = map.function(builder.arguments()).dtype();
  ir::walk(builder.finish().body, [&](const ir::Instruction& it) {
    if (it.op == ir::Op::Div || it.op == ir::Op::Rem ||
        (it.op >= ir::Op::Sqrt && it.op <= ir::Op::Hypot)) {
      map.cost += kCostOfFunction;
    } else if (it.op != ir::Op::Constant && it.op != ir::Op::Bitcast) {
      ++map.cost;
    }
  });
}

std::vector<int> first_bits(int count) {
  std::vector<int> bits(count);
  std::iota(bits.begin(), bits.end(), 0);
  return bits;
}

}  // namespace

Node* Graph::add(Node node) {
  require<Unsupported>(program_.nodes.size() < kMaxNodes,
                       "a kernel is limited to {} values after inlining", kMaxNodes);
  require<Unsupported>(node.bits() <= kMaxBits, "the block is too large");
  node.id = program_.nodes.size();
  return &program_.nodes.emplace_back(std::move(node));
}

void Graph::inside(Body& body, const std::function<void()>& fill) {
  Body* const outer = std::exchange(open_, &body);
  fill();
  open_ = outer;
}

const Node* Graph::constant(DType dtype, ir::Number number, const Shape& shape) {
  return add({Kind::Constant, dtype, shape, {}, number.to(dtype)});
}

const Node* Graph::input(int which, DType dtype) {
  return add({.kind = Kind::Input, .dtype = dtype, .which = which});
}

const Node* Graph::stored(DType dtype, const Shape& shape) {
  return add({Kind::Stored, dtype, shape});
}

const Node* Graph::index(const Shape& shape) { return add({Kind::Index, DType::U32, shape}); }

const Node* Graph::uniform(const Node* node) {
  if (node->shape.empty()) return node;
  if (node->kind == Kind::Constant) return constant(node->dtype, node->number);
  if (node->kind == Kind::View && node->operands[0]->shape.empty()) return node->operands[0];
  return nullptr;
}

const Node* Graph::map(const ScalarFunction& function, const Nodes& operands, Algebra algebra,
                       bool is_signed) {
  Shape shape;
  Nodes scalars;
  for (const Node* operand : operands) {
    if (shape.empty()) shape = operand->shape;
    require(operand->shape.empty() || operand->shape == shape, "the operands' shapes differ");
    if (const Node* scalar = uniform(operand)) scalars.push_back(scalar);
  }
  if (!shape.empty() && scalars.size() == operands.size()) {
    return broadcast(map(function, scalars, algebra, is_signed), shape);
  }
  Node* node = add({.kind = Kind::Map,
                    .shape = shape,
                    .operands = operands,
                    .function = function,
                    .algebra = algebra,
                    .is_signed = is_signed});
  try_out(*node);
  append({Action::Compute, {}, {node}});
  return node;
}

const Node* Graph::arith(std::string_view name, const Nodes& operands) {
  return arith(name, operands, operands[0]->dtype);
}

const Node* Graph::arith(std::string_view name, const Nodes& operands, DType result) {
  return arith(name, operands, scalar_function(name, operands.size(), result));
}

const Node* Graph::arith(std::string_view name, const Nodes& operands,
                         const ScalarFunction& function) {
  const Rule* rule = std::ranges::find(kRules, name, &Rule::name);
  if (rule == std::end(kRules)) return map(function, operands);
  return map(function, operands, rule->algebra, rule->is_signed);
}

const Node* Graph::compare(std::string_view predicate, const Node* a, const Node* b) {
  Algebra algebra = Algebra::None;
  if (predicate.ends_with("lt") || predicate.ends_with("ge")) algebra = Algebra::Below;
  if (predicate.ends_with("gt") || predicate.ends_with("le")) algebra = Algebra::Above;
  return map([predicate](const ir::Values& x) { return compare_integers(predicate, x[0], x[1]); },
             {a, b}, algebra, predicate[0] == 's');
}

const Node* Graph::select(const Node* condition, const Node* a, const Node* b) {
  return arith("arith.select", {condition, a, b}, a->dtype);
}

const Node* Graph::to_64_bits(const Node* integer) {
  if (integer->dtype == DType::U64) return integer;
  return arith(integer->dtype == DType::Bool ? "arith.extui" : "arith.extsi", {integer},
               DType::U64);
}

const Node* Graph::view(const Node* node, const Shape& shape, std::vector<int> sources) {
  if (node->kind == Kind::Constant) return constant(node->dtype, node->number, shape);
  if (node->kind == Kind::View) {
    std::vector<int> composed = node->sources;
    for (int& bit : composed) bit = bit < 0 ? bit : sources[bit];
    return view(node->operands[0], shape, std::move(composed));
  }
  if (shape == node->shape && sources == first_bits(node->bits())) return node;
  return add({.kind = Kind::View,
              .dtype = node->dtype,
              .shape = shape,
              .operands = {node},
              .sources = std::move(sources)});
}

const Node* Graph::reshape(const Node* node, const Shape& shape) {
  require(node->bits() == bits_of(shape), "the number of elements must stay the same");
  return view(node, shape, first_bits(node->bits()));
}

const Node* Graph::transpose(const Node* node, const std::vector<int64_t>& order) {
  require(std::ranges::is_permutation(order, first_bits(static_cast<int>(node->shape.size()))),
          "the order must name each dimension once");
  Shape shape;
  for (const int64_t dim : order) shape.push_back(node->shape[dim]);
  std::vector<int> sources(node->bits());
  for (size_t dim = 0; dim < order.size(); ++dim) {
    std::iota(sources.begin() + lowest_bit(node->shape, order[dim]),
              sources.begin() + lowest_bit(node->shape, order[dim]) + shape[dim],
              lowest_bit(shape, dim));
  }
  return view(node, shape, std::move(sources));
}

const Node* Graph::broadcast(const Node* node, const Shape& shape) {
  require(node->shape.empty() || node->shape.size() == shape.size(), "the ranks differ");
  std::vector<int> sources;
  for (size_t dim = node->shape.size(); dim-- > 0;) {
    require(node->shape[dim] <= shape[dim], "a block cannot shrink");
    for (int bit = shape[dim] - node->shape[dim]; bit < shape[dim]; ++bit) {
      sources.push_back(lowest_bit(shape, dim) + bit);
    }
  }
  return view(node, shape, std::move(sources));
}

const Node* Graph::along(const Node* vector, const Shape& shape, size_t dim) {
  Shape thin(shape.size(), 0);
  thin[dim] = shape[dim];
  return broadcast(reshape(vector, thin), shape);
}

}  // namespace ocl::mlir::triton
