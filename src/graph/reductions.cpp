#include "graph/reductions.h"

#include <cmath>

namespace ocl::graph {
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

bool has_reducer(std::string_view function, DType dtype) {
  return !reducer_of(function, dtype).empty();
}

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
  // The handwritten kernels decode only the second factor, so weights go there.
  const auto is_plain = [](Expr it) { return it->op == Op::Load && !it->node->is_decoded; };
  if (!is_plain(a) && is_plain(b)) std::swap(a, b);
  return ExpressionPool::keep({Op::Product, a->dtype, false, "matmul", 0, {extent, a, b}});
}

Expr first_where(Expr extent, Expr holds) {
  return reduction("minimum", extent, select(holds, axis(kInnerAxis, extent), extent));
}

}  // namespace ocl::graph
