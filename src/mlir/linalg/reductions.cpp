#include <cmath>

#include "mlir/linalg/structured.h"

namespace ocl::mlir::linalg {

using namespace graph;

namespace {

std::string_view reducer_of(std::string_view function, DType dtype) {
  static const std::map<std::string_view, std::string_view> kReducers = {
      {"add", "reduce_sum"},           {"multiply", "reduce_product"}, {"maximum", "reduce_max"},
      {"minimum", "reduce_min"},       {"fmax", "reduce_max"},         {"fmin", "reduce_min"},
      {"xor", "reduce_xor"},           {"or", "reduce_max"},           {"and", "reduce_min"},
      {"maximumf", "reduce_maximumf"}, {"minimumf", "reduce_minimumf"}};
  const auto found = kReducers.find(function);
  const bool fits = (function != "or" && function != "and") || dtype == DType::Bool;
  return found != kReducers.end() && fits ? found->second : "";
}

}  // namespace

Expr unknown(size_t which, DType dtype) {
  return ExpressionPool::keep(
      {.op = Op::Unknown, .dtype = compute_type(dtype), .number = static_cast<int64_t>(which)});
}

Expr find_merge(Expr update, Expr state) {
  const Expr merge = unrounded(update);
  if (merge->op != Op::Call || reducer_of(merge->name, merge->dtype).empty()) return nullptr;
  return (merge->operands[0] == state) != (merge->operands[1] == state) ? merge : nullptr;
}

DType rounding_type(Expr x) { return (unrounded(x) == x ? x : x->operands[0])->dtype; }

bool contracts(Expr a, Expr b) {
  return is_float(a->dtype) && a->uses(kInnerAxis) && b->uses(kInnerAxis) && a->axes != b->axes;
}

Expr reduction(std::string_view function, Expr extent, Expr element) {
  if (element->is_index) element = cast(element, DType::I64);
  if (known(extent) == 1) return element;
  const DType dtype = element->dtype;
  if (function == "fmax" || function == "fmin") {
    const bool is_max = function == "fmax";
    const Expr is_nan = call("isnan", {element});
    const Expr number = select(is_nan, literal(dtype, is_max ? -HUGE_VAL : HUGE_VAL), element);
    return select(reduction("and", extent, is_nan), literal(dtype, NAN),
                  reduction(is_max ? "maximum" : "minimum", extent, number));
  }
  return ExpressionPool::keep(
      {Op::Reduce, dtype, false, reducer_of(function, dtype), 0, {extent, element}});
}

Expr reduction_in_order(std::string_view function, DType stored, Expr extent, Expr initial,
                        Expr element) {
  const bool adds = function == "add";
  std::string_view name = adds ? "reduce_sum_in_order" : "reduce_product_in_order";
  if (stored == DType::F16) name = adds ? "reduce_sum_in_order_f16" : "reduce_product_in_order_f16";
  if (stored == DType::BF16) {
    name = adds ? "reduce_sum_in_order_bf16" : "reduce_product_in_order_bf16";
  }
  // A driver may fuse a product with the sum that takes it directly, and then does not round it.
  element = select(call("isnan", {element}), literal(element->dtype, NAN), element);
  // A reducer starts from its identity, so the first step brings the initial value in.
  const Expr is_first = call("eq", {axis(kInnerAxis, extent), index(0)});
  const Expr term = select(is_first, call(function, {initial, element}), element);
  const Expr total =
      ExpressionPool::keep({Op::Reduce, element->dtype, false, name, 0, {extent, term}});
  return select(call("eq", {extent, index(0)}), initial, total);
}

Expr product(Expr extent, Expr a, Expr b) {
  if (!contracts(a, b)) return reduction("add", extent, multiply(a, b));
  // The tuned kernels decode only the second factor, so weights go there.
  const auto is_plain = [](Expr it) { return it->op == Op::Load && !it->node->is_decoded; };
  if (!is_plain(a) && is_plain(b)) std::swap(a, b);
  return ExpressionPool::keep({Op::Product, a->dtype, false, "matmul", 0, {extent, a, b}});
}

Expr softmax(Importer& in, const Tensor& source, size_t dim) {
  const DType dtype = compute_type(source.node->dtype);
  require<Unsupported>(is_float(dtype), "its elements must be floats of 16 bits or more");
  const Exprs axes = axes_of(source.shape);
  const auto along = [&](std::string_view function, const Tensor& tensor) {
    Shape shape = source.shape;
    const Expr extent = std::exchange(shape.at(dim), index(1));
    Exprs position = axes;
    position[dim] = axis(kInnerAxis, extent);
    return in.compute(dtype, shape, reduction(function, extent, tensor.at(position)))
        .at(axes_of(shape));
  };
  const Tensor powers = in.compute(
      dtype, source.shape, call("exp", {subtract(source.at(axes), along("maximum", source))}));
  return call("divide", {powers.at(axes), along("add", powers)});
}

}  // namespace ocl::mlir::linalg
