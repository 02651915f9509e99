#include "graph/aten/importer.h"

#include "support/error.h"

namespace ocl::graph::aten {
namespace {

bool has_division(Expr position) {
  return !find(position, [](Expr it) {
            return it->is_call("floor_divide") && !it->is_size;
          }).empty();
}

}  // namespace

void Rules::add_several(std::string_view names, const Rule& rule) {
  for (const std::string& name : split(names, ' ')) {
    table_[name.starts_with("ocl.") ? name : "aten." + name] = rule;
  }
}

void Rules::add(std::string_view names, const std::function<Tensor(Importer&)>& rule) {
  add_several(names, [rule](Importer& in) { return Tensors{rule(in)}; });
}

const Rule* Rules::find(std::string_view name) const {
  const auto found = table_.find(name);
  return found == table_.end() ? nullptr : &found->second;
}

const Rules& rules() {
  static const Rules table = [] {
    Rules all;
    for (const auto add : {add_pointwise_rules, add_view_rules, add_reduction_rules,
                           add_indexing_rules, add_layer_rules, add_packed_rules}) {
      add(all);
    }
    return all;
  }();
  return table;
}

Tensor Importer::add_input(DType dtype, const std::vector<int64_t>& sizes) {
  Shape shape;
  for (const int64_t size : sizes) shape.push_back(size < 0 ? graph_.new_symbol() : index(size));
  const Tensor input = graph_.append({.dtype = dtype, .shape = shape});
  graph_.inputs.push_back(input.node);
  return input;
}

void Importer::add_output(const Tensor& tensor) {
  const Tensor output = graph_.append({.dtype = tensor.node->dtype,
                                       .shape = tensor.shape,
                                       .body = tensor.at(axes_of(tensor.shape)),
                                       .origins = tensor.node->origins,
                                       .is_output = true});
  graph_.outputs.push_back(output.node);
}

Tensors Importer::run(const Call& call) {
  const Rule* rule = rules().find(call.name);
  require<Unsupported>(rule != nullptr, "this operator is not supported");
  call_ = &call;
  Tensors results = (*rule)(*this);
  require(results.size() == call.results.size(), "it has {} results", results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [dtype, shape] = call.results[i];
    require<Unsupported>(results[i].node->dtype == dtype, "it does not give {}", name_of(dtype));
    if (!shape) continue;
    require_equal(count(results[i].shape), count(*shape));
    results[i].shape = *shape;
  }
  return results;
}

bool Importer::has(std::string_view name) const {
  const auto found = call_->arguments.find(name);
  if (found == call_->arguments.end()) return false;
  const Argument& it = found->second;
  return it.tensor.node != nullptr || it.scalar != nullptr || !it.text.empty() || !it.items.empty();
}

const Argument& Importer::argument(std::string_view name) const {
  const auto found = call_->arguments.find(name);
  require(found != call_->arguments.end(), "it lacks the argument '{}'", name);
  return found->second;
}

Tensor Importer::tensor(std::string_view name) const {
  require<Unsupported>(argument(name).tensor.node != nullptr, "'{}' must be a tensor", name);
  return argument(name).tensor;
}

Expr Importer::size(std::string_view name) const {
  const Expr scalar = argument(name).scalar;
  require<Unsupported>(scalar != nullptr && scalar->is_size, "'{}' must be an integer", name);
  return scalar;
}

int64_t Importer::integer(std::string_view name) const {
  require<Unsupported>(known(size(name)).has_value(), "'{}' cannot be dynamic", name);
  return size(name)->number;
}

double Importer::real(std::string_view name) const {
  const Expr scalar = argument(name).scalar;
  require<Unsupported>(scalar != nullptr && scalar->op == Op::Constant, "'{}' cannot be dynamic",
                       name);
  return scalar->value().as_double();
}

Exprs Importer::sizes(std::string_view name, size_t length) const {
  Exprs list;
  for (const Argument& it : argument(name).items) list.push_back(it.scalar);
  if (argument(name).scalar != nullptr) list = {size(name)};
  return list.size() == 1 ? Exprs(length, list[0]) : list;
}

size_t Importer::dim(size_t rank, std::string_view name) const {
  return wrapped_dim(integer(name), rank);
}

const Shape& Importer::shape(size_t result) const {
  const std::optional<Shape>& given = call_->results.at(result).shape;
  if (!given) fail<Unsupported>("its result's size cannot depend on data");
  return *given;
}

Tensor Importer::compute(DType dtype, const Shape& shape, Expr body, const std::string& setting) {
  Node*& node = computed_[{body, dtype, shape, setting}];
  if (node == nullptr) {
    node = graph_
               .add({.dtype = dtype,
                     .shape = shape,
                     .body = body,
                     .origins = {call_->origin},
                     .setting = setting})
               .node;
  }
  return {node, shape};
}

Tensor Importer::result(Expr body) { return compute(dtype(), shape(), held_as(body, dtype())); }

// Views of views become one, so that a routine takes a tensor that is transposed twice as it is.
Tensor Importer::view(const Tensor& source, const Shape& shape, const Exprs& position) {
  Expr body = source.at(position);
  const Node& node = *source.node;
  if (body->op == Op::Load && node.body != nullptr && node.body->op == Op::Load &&
      node.body->moves && !node.is_opaque && known(node.body->operands[1]) == 1 &&
      node.body->node->dtype == node.dtype) {
    const Expr through = substitute(node.body, unflatten(body->operands[0], node.shape));
    if (!has_division(through->operands[0])) body = through;
  }
  Node* same = Node{.dtype = node.dtype, .shape = shape, .body = body}.copied();
  return same != nullptr ? Tensor{same, shape} : compute(node.dtype, shape, body);
}

Tensor Importer::permuted(const Tensor& source, const std::vector<size_t>& order) {
  Shape shape;
  Exprs position(order.size());
  for (const size_t d : order) {
    position.at(d) = axis(shape.size(), source.shape.at(d));
    shape.push_back(source.shape[d]);
  }
  return view(source, shape, position);
}

Tensor Importer::expanded(const Tensor& source, const Shape& shape) {
  return view(source, shape, broadcast(source.shape, shape));
}

Exprs Importer::broadcast(const Shape& own, const Shape& shape) {
  Exprs position;
  for (const Expr size : own) {
    const size_t d = shape.size() - own.size() + position.size();
    if (known(size) != 1) require_equal(size, shape.at(d));
    position.push_back(known(size) == 1 ? index(0) : axis(d, shape[d]));
  }
  return position;
}

Expr Importer::element(std::string_view name, const Shape& shape) {
  if (const Expr scalar = argument(name).scalar) return scalar;
  return tensor(name).at(broadcast(tensor(name).shape, shape));
}

void Importer::require_equal(Expr a, Expr b) {
  const Expr holds = call("eq", {a, b});
  require<Unsupported>(known(holds) != 0, "its sizes do not agree");
  graph_.require_that(holds, text("sizes differ in {} ({})", call_->name, call_->origin));
}

void Importer::check(Expr holds, const Shape& shape, const std::string& complaint) {
  if (known(holds) != 1) graph_.check(holds, shape, complaint, call_->origin);
}

void Importer::check_divisor(Expr divisor, const Shape& shape) {
  const Expr holds = call("ne", {divisor, literal(divisor->dtype, 0)});
  if (known(holds) != 1) graph_.check(holds, shape, "divide", call_->origin, "check_divisor");
}

Expr Importer::checked_index(Expr position, Expr extent, const Shape& shape, bool wraps) {
  const Expr given = cast(position, DType::I64);
  position = wraps ? select(call("lt", {given, index(0)}), add(given, extent), given) : given;
  if (const Expr holds = is_within(position, extent); known(holds) != 1) {
    graph_.check(holds, shape, "index", call_->origin, "check", {given, cast(extent, DType::I64)});
  }
  return clamped(position, call("maximum", {extent, index(1)}));
}

Expr held_as(Expr x, DType stored) {
  const DType wide = compute_type(stored);
  x = x->op == Op::Constant ? literal(wide, x->value()) : cast(x, wide);
  const bool is_exact = x->op == Op::Constant ? x->value().equals(0) || x->value().equals(1)
                                              : x->op == Op::Load && x->node->dtype == stored;
  return wide == stored || is_exact ? x : rounded(x, stored);
}

size_t wrapped_dim(int64_t dim, size_t rank) {
  return dim < 0 ? dim + std::max<size_t>(rank, 1) : dim;
}

Tensor at_least_1d(Tensor tensor) {
  if (tensor.shape.empty()) tensor.shape = {index(1)};
  return tensor;
}

}  // namespace ocl::graph::aten
