#include <algorithm>
#include <cmath>

#include "mlir/linalg/structured.h"
#include "mlir/scalars/arithmetic.h"

// The operations of tm_tensor, which torch-mlir writes for what linalg cannot express.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

Tensor along(Importer& in, std::string_view routine, DType dtype, const Tensor& source,
             int64_t dim) {
  const Shape& shape = source.shape;
  const Expr length = shape.at(dim);
  const Exprs operands = {source.buffer(), count({shape.begin(), shape.begin() + dim}), length,
                          count({shape.begin() + dim + 1, shape.end()})};
  return in.compute(
      dtype, shape,
      ExpressionPool::keep({Op::Routine, compute_type(dtype), false, routine, 0, operands}));
}

// What the region makes of two elements of the tensor.
Expr run_on_pair(Importer& in, const Operation& operation, const Tensor& tensor) {
  const DType dtype = tensor.node->dtype;
  return in.run_for_each({}, operation.regions.at(0), {unknown(0, dtype), unknown(1, dtype)}).at(0);
}

// The function that merges the two, or nothing.
std::string_view merging_function(Expr result, DType stored) {
  const Expr merge = find_merge(result, unknown(0, result->dtype));
  const bool takes_both =
      merge != nullptr && find_merge(result, unknown(1, result->dtype)) != nullptr;
  const bool rounds_further = unrounded(result) != result && rounding_type(result) != stored;
  return takes_both && !rounds_further ? merge->name : "";
}

void import_scan(Importer& in, const Operation& operation) {
  static const std::map<std::string_view, std::string_view> kRoutines = {
      {"add", "scan_add"},         {"multiply", "scan_multiply"}, {"maximum", "scan_maximum"},
      {"minimum", "scan_minimum"}, {"maximumf", "scan_maximumf"}, {"minimumf", "scan_minimumf"}};
  const Tensor source = in.tensor(0);
  const auto routine =
      kRoutines.find(merging_function(run_on_pair(in, operation, source), source.node->dtype));
  require<Unsupported>(routine != kRoutines.end() && integer(operation, "inclusive") != 0,
                       "only an inclusive sum, product, maximum or minimum is supported");
  const int64_t dim = integer(operation, "dimension");
  const Tensor running = along(in, routine->second, source.node->dtype, source, dim);
  in.give(running);
  Shape shape = source.shape;
  const Expr length = shape[dim];
  shape.erase(shape.begin() + dim);
  Exprs last = axes_of(shape);
  last.insert(last.begin() + dim, subtract(length, index(1)));
  in.give(in.compute(shape, running.at(last, call("lt", {index(0), length}))), 1);
}

void import_sort(Importer& in, const Operation& operation) {
  const Block& body = operation.regions.at(0).at(0);
  const Operation& test = body.operations.at(0);
  const Element key(in.operand_type(0));
  const bool compares_keys =
      body.operations.size() == 2 && test.name.starts_with("arith.cmp") &&
      test.operands == ValueIds{body.arguments.at(0), body.arguments.at(1)} &&
      body.operations[1].operands == test.results && key.width >= 8 && !key.is_small_float();
  require<Unsupported>(compares_keys, "its region must only compare the first tensor's elements");
  const std::string_view predicate = key.format ? float_predicate(test) : integer_predicate(test);
  require<Unsupported>(predicate.size() == 3 && (predicate[1] == 'l' || predicate[1] == 'g') &&
                           (key.format || predicate[0] == 's'),
                       "the order '{}' is not supported", predicate);
  const int64_t dim = integer(operation, "dimension");
  const Tensor order = along(in, predicate[1] == 'l' ? "sort_ascending" : "sort_descending",
                             DType::I64, in.tensor(0), dim);
  Exprs position = axes_of(order.shape);
  position[dim] = clamped(order.at(position), order.shape[dim]);
  for (size_t i = 0; i < operation.results.size(); ++i) {
    const Tensor source = in.tensor(i);
    in.require_shape(source.shape, order.shape);
    in.give(in.compute(source.node->dtype, order.shape, source.at(position)), i);
  }
}

// Updates are (count, slice...), and indices (count, depth).
void import_scatter(Importer& in, const Operation& operation) {
  const Tensor updates = in.tensor(0);
  const Tensor indices = in.tensor(1);
  const Tensor original = in.tensor(2);
  const Expr result = run_on_pair(in, operation, original);
  const bool adds = merging_function(result, original.node->dtype) == "add";
  require<Unsupported>(adds || result == unknown(0, result->dtype),
                       "its region must replace or add");
  const int64_t depth = known(indices.shape.at(1)).value_or(-1);
  require<Unsupported>(depth >= 0 && updates.shape.size() <= original.shape.size() + 1,
                       "its indices must have a static depth");
  in.require_shape({indices.shape[0]}, {updates.shape.at(0)});

  const Exprs axes = axes_of(updates.shape);
  Exprs position(original.shape.size(), index(0));
  std::copy_backward(axes.begin() + 1, axes.end(), position.end());
  const std::vector<int64_t> dims = integers(operation, "dimension_map");
  for (int64_t i = 0; i < depth; ++i) {
    Expr& it = position.at(dims.empty() ? i : dims.at(i));
    it = add(it, cast(indices.at({axes[0], index(i)}), DType::I64));
  }
  Expr is_inside = truth(true);
  for (size_t d = 0; d < position.size(); ++d)
    is_inside = both(is_inside, is_within(position[d], original.shape[d]));
  in.check({is_inside, "a scatter's index is out of range"}, updates.shape);
  const Tensor places = in.compute(DType::I64, updates.shape,
                                   select(is_inside, flatten(position, original.shape), index(-1)));
  in.give(in.compute(original.shape, ExpressionPool::keep({Op::Routine,
                                                           result->dtype,
                                                           false,
                                                           adds ? "scatter_add" : "scatter",
                                                           0,
                                                           {original.buffer(), places.buffer(),
                                                            updates.buffer()}})));
}

// Tensors are (batch..., position, feature). A mask of truths hides where it is false.
void import_attention(Importer& in, const Operation& operation) {
  const Tensor query = in.tensor(0);
  const Tensor key = in.tensor(1);
  const Tensor value = in.tensor(2);
  const DType dtype = compute_type(query.node->dtype);
  const size_t rank = query.shape.size();
  require<Unsupported>(
      is_float(dtype) && rank >= 2 && key.shape.size() == rank && value.shape.size() == rank,
      "it takes floats of one rank, of 2 or more");
  for (const auto& [name, setting] : operation.attributes) {
    require<Unsupported>(name == "operandSegmentSizes", "'{}' is not supported", name);
  }
  const auto with = [&](Exprs list, Expr row, Expr column) {
    list[rank - 2] = row;
    list[rank - 1] = column;
    return list;
  };
  const Expr queries = query.shape[rank - 2];
  const Expr keys = key.shape[rank - 2];
  const Expr width = query.shape.back();
  in.require_shape(key.shape, with(query.shape, keys, width));
  in.require_shape(value.shape, with(query.shape, keys, value.shape.back()));

  const Shape square = with(query.shape, queries, keys);
  Exprs at = axes_of(square);
  const Expr feature = axis(kInnerAxis, width);
  Expr score = product(width, query.at(with(at, at[rank - 2], feature)),
                       key.at(with(at, at.back(), feature)));
  score = multiply(score, call("rsqrt", {cast(width, dtype)}));
  if (operation.operands.size() == 5) {
    in.require_shape(in.tensor(3).shape, square);
    const Expr mask = in.tensor(3).at(at);
    score = mask->dtype == DType::Bool ? select(mask, score, literal(dtype, -HUGE_VAL))
                                       : add(score, cast(mask, dtype));
  }
  const Tensor weights =
      in.compute(dtype, square, softmax(in, in.compute(dtype, square, score), rank - 1));

  const Shape shape = with(query.shape, queries, value.shape.back());
  at = axes_of(shape);
  const Expr seen = axis(kInnerAxis, keys);
  const Expr sum =
      product(keys, weights.at(with(at, at[rank - 2], seen)), value.at(with(at, seen, at.back())));
  in.give(in.compute(shape, Element(in.result_type()).hold(sum)));
}

}  // namespace

void add_sequence_rules(Rules& rules) {
  rules["tm_tensor.scan"] = import_scan;
  rules["tm_tensor.sort"] = import_sort;
  rules["tm_tensor.scatter"] = import_scatter;
  rules["tm_tensor.attention"] = import_attention;
}

}  // namespace ocl::mlir::linalg
