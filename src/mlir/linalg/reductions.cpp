#include <utility>

#include "mlir/linalg/structured.h"

namespace ocl::mlir::linalg {

using namespace graph;

Expr unknown(size_t which, DType dtype) {
  return ExpressionPool::keep(
      {.op = Op::Unknown, .dtype = compute_type(dtype), .number = static_cast<int64_t>(which)});
}

Expr with_unknowns(Expr x, const Exprs& values) {
  return rewrite(x,
                 [&](Expr it) { return it->op == Op::Unknown ? values.at(it->number) : nullptr; });
}

RegionFunction::RegionFunction(Importer& in, const Operation& operation,
                               const std::vector<DType>& types) {
  Exprs arguments;
  for (const DType it : types) arguments.push_back(unknown(arguments.size(), it));
  result_ = in.run_for_each({}, operation.regions.at(0), arguments).at(0);
  require<Unsupported>(
      in.take_checks_of_results().empty(),
      "its region cannot divide integers, assert, or read a tensor where its arguments say");
}

std::string_view RegionFunction::merging_function(DType stored) const {
  const Expr merge = find_merge(result_, unknown(0, result_->dtype));
  const bool takes_both =
      merge != nullptr && find_merge(result_, unknown(1, result_->dtype)) != nullptr;
  const bool rounds_further = unrounded(result_) != result_ && rounding_type(result_) != stored;
  return takes_both && !rounds_further ? merge->name : "";
}

Expr find_merge(Expr update, Expr state) {
  const Expr merge = unrounded(update);
  if (merge->op != Op::Call || !has_reducer(merge->name, merge->dtype)) return nullptr;
  return (merge->operands[0] == state) != (merge->operands[1] == state) ? merge : nullptr;
}

DType rounding_type(Expr x) { return (unrounded(x) == x ? x : x->operands[0])->dtype; }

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
