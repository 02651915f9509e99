#include <numbers>

#include "graph/control.h"
#include "graph/routine_nodes.h"
#include "mlir/linalg/structured.h"

// Scans and Fourier transforms, which torch-mlir writes in tm_tensor and IREE in iree_linalg_ext.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// The region need not be associative, so this takes a launch for each step.
Tensor scan_in_order(Importer& in, const RegionFunction& merge, const Tensor& source, int64_t dim) {
  const Exprs axes = axes_of(source.shape);
  const Expr steps = subtract(source.shape[dim], index(1));
  return fold(in.graph(), steps, {source}, [&](Expr step, const std::vector<Tensor>& state) {
    const Expr own = state[0].at(axes);
    const Expr merged = merge({state[0].at(replaced(axes, dim, step)), own});
    const Expr is_next = call("eq", {axes[dim], add(step, index(1))});
    return std::vector{in.compute(source.shape, select(is_next, merged, own))};
  })[0];
}

// An exclusive scan is an inclusive one of the accumulator, followed by all elements but the last.
void import_scan(Importer& in, const Operation& operation) {
  static const std::map<std::string_view, std::string_view> kRoutines = {
      {"add", "scan_add"},         {"multiply", "scan_multiply"}, {"maximum", "scan_maximum"},
      {"minimum", "scan_minimum"}, {"maximumf", "scan_maximumf"}, {"minimumf", "scan_minimumf"}};
  Tensor source = in.tensor(0);
  const DType dtype = source.node->dtype;
  const int64_t dim = integer(operation, "dimension");
  const Expr length = source.shape.at(dim);
  const Shape lines = replaced(source.shape, dim, index(1));
  if (integer(operation, "inclusive") == 0) {
    in.require_that(call("eq", {count(in.tensor(2).shape), count(lines)}),
                    "its accumulator has the wrong size");
    const Exprs axes = axes_of(source.shape);
    const Expr follows = call("lt", {index(0), axes[dim]});
    const Expr earlier = source.at(replaced(axes, dim, subtract(axes[dim], index(1))), follows);
    source = in.compute(source.shape, select(follows, earlier,
                                             Tensor{in.tensor(2).node, lines}.at(axes_of(lines))));
  }
  const RegionFunction merge(in, operation, {dtype, dtype});
  const auto found = kRoutines.find(merge.merging_function(dtype));
  const Tensor running = found != kRoutines.end()
                             ? in.compute(source.shape, along(found->second, dtype, source, dim))
                             : scan_in_order(in, merge, source, dim);
  in.give(running);
  const Expr last = running.at(replaced(axes_of(lines), dim, subtract(length, index(1))),
                               call("lt", {index(0), length}));
  Tensor total = in.compute(lines, last);
  total.shape.erase(total.shape.begin() + dim);
  in.give(total, 1);
}

// One stage of butterflies along the last dimension. Its twiddle factors may be operands.
void import_fft(Importer& in, const Operation& operation) {
  constexpr int64_t kLastStage = 40;
  const int64_t stage = known(in.scalar(0)).value_or(0);
  require<Unsupported>(stage >= 1 && stage <= kLastStage,
                       "its stage must be a constant from 1 to {}", kLastStage);
  const Tensor real = in.tensor(operation.operands.size() - 2);
  const Tensor imaginary = in.tensor(operation.operands.size() - 1);
  const int64_t last = std::ssize(real.shape) - 1;
  const Expr half = index(int64_t{1} << (stage - 1));
  const Expr span = add(half, half);
  in.require_shape(imaginary.shape, real.shape);
  in.require_that(call("eq", {modulo(real.shape.at(last), span), index(0)}),
                  "its length must be a multiple of its stage's");

  const Exprs axes = axes_of(real.shape);
  const Expr k = modulo(axes[last], half);
  const DType dtype = compute_type(real.node->dtype);
  require<Unsupported>(is_float(dtype), "its elements must be floats of 16 bits or more");
  const Expr angle = multiply(cast(k, dtype), literal(dtype, -std::numbers::pi / estimate(half)));
  Exprs twiddle = {call("cos", {angle}), call("sin", {angle})};
  for (size_t i = 0; operation.operands.size() == 5 && i < 2; ++i) {
    in.require_shape(in.tensor(1 + i).shape, {half});
    twiddle[i] = in.tensor(1 + i).at({k});
  }
  const Exprs low = replaced(axes, last, add(multiply(floor_divide(axes[last], span), span), k));
  const Exprs high = replaced(low, last, add(low[last], half));
  const Exprs turned = {
      subtract(multiply(twiddle[0], real.at(high)), multiply(twiddle[1], imaginary.at(high))),
      add(multiply(twiddle[0], imaginary.at(high)), multiply(twiddle[1], real.at(high)))};
  const Expr is_low = call("lt", {modulo(axes[last], span), half});
  for (size_t i = 0; i < 2; ++i) {
    const Expr own = (i == 0 ? real : imaginary).at(low);
    const Expr sum = select(is_low, add(own, turned[i]), subtract(own, turned[i]));
    in.give(in.compute(real.shape, Element(in.result_type()).hold(sum)), i);
  }
}

}  // namespace

void add_sequence_rules(Rules& rules) {
  rules["tm_tensor.scan"] = rules["iree_linalg_ext.scan"] = import_scan;
  rules["iree_linalg_ext.fft"] = import_fft;
}

}  // namespace ocl::mlir::linalg
