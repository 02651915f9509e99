#include "graph/routine_nodes.h"
#include "mlir/linalg/structured.h"
#include "mlir/scalars/arithmetic.h"

// Sorts and selections, whose region says whether one element comes before another.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// Whether the order descends, if the region only compares the first tensor's elements.
std::optional<bool> plain_order(const Importer& in, const Operation& operation) {
  const Block& body = operation.regions.at(0).at(0);
  const Operation& test = body.operations.at(0);
  const Element key(in.operand_type(0));
  const bool compares_keys =
      body.operations.size() == 2 && test.name.starts_with("arith.cmp") &&
      test.operands == ValueIds{body.arguments.at(0), body.arguments.at(1)} &&
      body.operations[1].operands == test.results && key.width >= 8 && !key.is_small_float();
  if (!compares_keys) return std::nullopt;
  const std::string_view predicate = key.format ? float_predicate(test) : integer_predicate(test);
  const bool orders = predicate.size() == 3 && (predicate[1] == 'l' || predicate[1] == 'g') &&
                      (key.format || predicate[0] == 's');
  return orders ? std::optional(predicate[1] == 'g') : std::nullopt;
}

// Where the first `kept` elements of a stable sort come from. Any other order than a plain one
// counts, for each element, those that come before it.
Tensor sorted_positions(Importer& in, const Operation& operation, const std::vector<Tensor>& keys,
                        int64_t dim, Expr kept) {
  const Shape& whole = keys.at(0).shape;
  const Shape shape = replaced(whole, dim, kept);
  if (const std::optional<bool> descends = plain_order(in, operation)) {
    return in.compute(DType::I64, shape, first_sorted(*descends, keys[0], dim, kept));
  }
  const Expr other = axis(kInnerAxis, whole[dim]);
  const Exprs axes = axes_of(whole);
  std::vector<DType> types;
  Exprs forward;
  Exprs backward;
  for (const Tensor& it : keys) {
    const Exprs pair = {it.at(replaced(axes, dim, other)), it.at(axes)};
    types.insert(types.end(), 2, it.node->dtype);
    forward.insert(forward.end(), pair.begin(), pair.end());
    backward.insert(backward.end(), pair.rbegin(), pair.rend());
  }
  const RegionFunction precedes(in, operation, types);
  const Expr is_tie = call("eq", {precedes(forward), precedes(backward)});
  const Expr is_before = select(is_tie, call("lt", {other, axes[dim]}), precedes(forward));
  const Tensor ranks =
      in.compute(DType::I64, whole, reduction("add", whole[dim], cast(is_before, DType::I64)));
  const Exprs wanted = axes_of(shape);
  return in.compute(
      DType::I64, shape,
      first_where(whole[dim], call("eq", {ranks.at(replaced(wanted, dim, other)), wanted[dim]})));
}

Tensor rearranged(Importer& in, const Tensor& source, const Tensor& order, int64_t dim) {
  const Exprs axes = axes_of(order.shape);
  return in.compute(source.node->dtype, order.shape,
                    source.at(replaced(axes, dim, clamped(order.at(axes), source.shape[dim]))));
}

void import_sort(Importer& in, const Operation& operation) {
  const int64_t dim = integer(operation, "dimension");
  std::vector<Tensor> sources;
  while (sources.size() < operation.results.size()) {
    sources.push_back(in.tensor(sources.size()));
    in.require_shape(sources.back().shape, sources[0].shape);
  }
  const Tensor order = sorted_positions(in, operation, sources, dim, sources.at(0).shape.at(dim));
  for (size_t i = 0; i < sources.size(); ++i) in.give(rearranged(in, sources[i], order, dim), i);
}

Tensor one_after_another(Importer& in, const Tensor& first, const Tensor& second, int64_t dim) {
  const Shape shape = replaced(first.shape, dim, add(first.shape[dim], second.shape[dim]));
  const Exprs axes = axes_of(shape);
  const Expr is_first = call("lt", {axes[dim], first.shape[dim]});
  const Expr later = second.at(replaced(axes, dim, subtract(axes[dim], first.shape[dim])),
                               call("le", {first.shape[dim], axes[dim]}));
  return in.compute(first.node->dtype, shape, select(is_first, first.at(axes, is_first), later));
}

// In the older operation, what the results hold at first competes too.
void import_top_k(Importer& in, const Operation& operation) {
  const int64_t dim = integer(operation, "dimension");
  const size_t inputs = operation.operands.size() - operation.results.size();
  const Expr kept = in.tensor(inputs).shape.at(dim);
  const Shape shape = in.tensor(0).shape;
  std::vector<Tensor> sources = {in.tensor(0)};
  if (operation.results.size() > 1) {
    const Element type(in.result_type(1));
    sources.push_back(inputs > 1
                          ? in.tensor(1)
                          : in.compute(type.stored, shape, type.hold(axis(dim, shape.at(dim)))));
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    in.require_shape(sources[i].shape, shape);
    in.require_shape(in.tensor(inputs + i).shape, replaced(shape, dim, kept));
    if (operation.name.ends_with("topk"))
      sources[i] = one_after_another(in, in.tensor(inputs + i), sources[i], dim);
  }
  in.require_that(call("le", {kept, sources[0].shape[dim]}),
                  "it has fewer elements than it is to keep");
  const Tensor order = sorted_positions(in, operation, {sources[0]}, dim, kept);
  for (size_t i = 0; i < sources.size(); ++i) in.give(rearranged(in, sources[i], order, dim), i);
}

// The operands are perhaps a base for the positions, the values, perhaps their positions, and the
// results.
void import_arg_compare(Importer& in, const Operation& operation) {
  const size_t first = operation.find("index_base") != nullptr ? 1 : 0;
  const int64_t dim = integer(operation, "dimension");
  const Exprs loops = first_loops(in.tensor(first).shape.size());
  Exprs kept = loops;
  std::erase(kept, loops.at(dim));
  const bool has_positions = operation.operands.size() == first + 4;
  std::vector<Exprs> maps(first);
  maps.insert(maps.end(), has_positions ? 2 : 1, loops);
  maps.insert(maps.end(), 2, kept);
  const auto body = [&](const Shape& extents, const Exprs& x) -> Exprs {
    const Expr best = x.end()[-2];
    const Expr wins = in.run_for_each(extents, operation.regions.at(0), {x[first], best}).at(0);
    const Expr counted = add(axis(dim, extents[dim]), first > 0 ? x[0] : index(0));
    const Expr position = has_positions ? x[first + 1] : Element(in.result_type(1)).hold(counted);
    return {select(wins, x[first], best), select(wins, position, x.back())};
  };
  import_structured(in, operation, {loops.size(), maps, body});
}

}  // namespace

void add_ordering_rules(Rules& rules) {
  rules["tm_tensor.sort"] = rules["iree_linalg_ext.sort"] = import_sort;
  rules["tm_tensor.topk"] = rules["iree_linalg_ext.topk"] = rules["iree_linalg_ext.topk_v2"] =
      import_top_k;
  rules["iree_linalg_ext.arg_compare"] = import_arg_compare;
}

}  // namespace ocl::mlir::linalg
