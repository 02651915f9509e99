#include "graph/reductions.h"

#include <utility>

#include "graph/aten/importer.h"
#include "graph/routine_nodes.h"

// Reductions, scans and sorts.
namespace ocl::graph::aten {
namespace {

// The call's "dim" as one inner axis. None, or an empty list, stands for all.
struct Rows {
  explicit Rows(const Importer& in) : source(at_least_1d(in.tensor())), shape(source.shape) {
    std::set<size_t> dims;
    if (in.has("dim")) {
      for (const Expr it : in.sizes("dim")) dims.insert(wrapped_dim(it->number, shape.size()));
    } else {
      while (dims.size() < shape.size()) dims.insert(dims.size());
    }
    Shape reduced;
    for (const size_t d : dims) reduced.push_back(std::exchange(shape[d], index(1)));
    extent = count(reduced);
    Exprs position = axes_of(shape);
    const Exprs parts = unflatten(axis(kInnerAxis, extent), reduced);
    auto part = parts.begin();
    for (const size_t d : dims) position[d] = *part++;
    element = source.at(position);
  }

  Expr merged(std::string_view function, Expr x) const {
    if (x->dtype == DType::Bool)
      function = function == "add" || function == "maximum" ? "or" : "and";
    if (known(extent) != 0) return reduction(function, extent, x);
    return literal(x->dtype, function == "multiply" || function == "and" ? 1 : 0);
  }
  Expr mean(DType dtype) const {
    return call("divide", {merged("add", cast(element, dtype)), cast(extent, dtype)});
  }
  Tensor stored(Importer& in, DType dtype, Expr body) const {
    return in.compute(dtype, shape, held_as(body, dtype));
  }

  Tensor source;
  Shape shape;  // with 1 for what is reduced
  Expr extent;
  Expr element;
};

std::function<Tensor(Importer&)> reducing(std::string_view function) {
  return [function](Importer& in) {
    const Rows rows(in);
    return rows.stored(in, in.dtype(), rows.merged(function, held_as(rows.element, in.dtype())));
  };
}

std::function<Tensor(Importer&)> testing(std::string_view function) {
  return [function](Importer& in) {
    const Rows rows(in);
    return rows.stored(in, in.dtype(), rows.merged(function, cast(rows.element, DType::Bool)));
  };
}

Tensor import_mean(Importer& in) {
  const Rows rows(in);
  return rows.stored(in, in.dtype(), rows.mean(compute_type(in.dtype())));
}

Tensor import_variance(Importer& in) {
  const Rows rows(in);
  const DType dtype = compute_type(in.dtype());
  const Tensor mean = rows.stored(in, dtype, rows.mean(dtype));
  const Expr distance = subtract(rows.element, mean.at(axes_of(rows.shape)));
  const Expr correction = literal(dtype, in.has("correction") ? in.real("correction") : 1);
  const Expr freedom =
      call("maximum", {subtract(cast(rows.extent, dtype), correction), literal(dtype, 0)});
  return rows.stored(in, in.dtype(),
                     call("divide", {rows.merged("add", multiply(distance, distance)), freedom}));
}

// The extreme, and the first position that has it. A NaN is one.
Tensors extreme_and_position(Importer& in, std::string_view function) {
  const Rows rows(in);
  const Expr x = rows.element;
  const Tensor extreme = rows.stored(in, rows.source.node->dtype, rows.merged(function, x));
  Expr is_there = call("eq", {x, extreme.at(axes_of(rows.shape))});
  if (is_float(x->dtype)) is_there = call("or", {is_there, call("isnan", {x})});
  return {extreme, rows.stored(in, DType::I64, first_where(rows.extent, is_there))};
}

std::function<Tensor(Importer&)> scanning(std::string_view routine) {
  return [routine](Importer& in) {
    const Tensor source = at_least_1d(in.tensor().node->dtype == in.dtype()
                                          ? in.tensor()
                                          : in.result(in.element("self", in.shape())));
    return in.compute(in.dtype(), source.shape,
                      along(routine, in.dtype(), source, in.dim(source.shape.size())));
  };
}

Tensors sorted(Importer& in, bool descends) {
  const Tensor source = at_least_1d(in.tensor());
  const size_t dim = in.dim(source.shape.size());
  const Shape shape = in.shape().empty() ? source.shape : in.shape();
  const Tensor order =
      in.compute(DType::I64, shape, first_sorted(descends, source, dim, shape[dim]));
  const Exprs axes = axes_of(shape);
  const Expr chosen = clamped(order.at(axes), source.shape[dim]);
  return {in.compute(in.dtype(), shape, source.at(replaced(axes, dim, chosen))), order};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.add("sum.dim_IntList sum.default", reducing("add"));
  rules.add("prod.dim_int prod.default", reducing("multiply"));
  rules.add("amax.default max.default", reducing("maximum"));
  rules.add("amin.default min.default", reducing("minimum"));
  rules.add("any.default any.dim", testing("maximum"));
  rules.add("any.dims", [](Importer& in) {
    const bool reduces = in.has("dim") || count(in.shape()) != count(in.tensor().shape);
    return reduces ? testing("maximum")(in)
                   : in.result(cast(in.element("self", in.shape()), DType::Bool));
  });
  rules.add("mean.dim mean.default", import_mean);
  rules.add("var.correction", import_variance);
  rules.add_several("max.dim", [](Importer& in) { return extreme_and_position(in, "maximum"); });
  rules.add_several("min.dim", [](Importer& in) { return extreme_and_position(in, "minimum"); });
  rules.add("argmax.default", [](Importer& in) { return extreme_and_position(in, "maximum")[1]; });
  rules.add("argmin.default", [](Importer& in) { return extreme_and_position(in, "minimum")[1]; });
  rules.add("cumsum.default", scanning("scan_add"));
  rules.add("cumprod.default", scanning("scan_multiply"));
  rules.add_several("sort.default sort.stable",
                    [](Importer& in) { return sorted(in, in.integer("descending") != 0); });
  rules.add_several("topk.default",
                    [](Importer& in) { return sorted(in, in.integer("largest") != 0); });
}

}  // namespace ocl::graph::aten
