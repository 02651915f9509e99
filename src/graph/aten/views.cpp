#include "graph/aten/importer.h"
#include "support/error.h"

// Operators that only move elements.
namespace ocl::graph::aten {
namespace {

// A kernel has room for only so many buffers.
constexpr size_t kMostJoined = 8;

Expr from_start(Expr position, Expr extent) {
  return select(call("lt", {position, index(0)}), add(position, extent), position);
}

Expr slice_start(const Importer& in, Expr extent) {
  return in.has("start") ? call("maximum", {from_start(in.size("start"), extent), index(0)})
                         : index(0);
}

Tensor sliced(Importer& in, const Shape& shape, size_t dim, Expr start, Expr step = index(1)) {
  const Exprs axes = axes_of(shape);
  return in.view(in.tensor(), shape, replaced(axes, dim, add(start, multiply(axes[dim], step))));
}

Tensor import_slice(Importer& in) {
  const size_t dim = in.dim(in.shape().size());
  return sliced(in, in.shape(), dim, slice_start(in, in.tensor().shape[dim]), in.size("step"));
}

Expr selected(Importer& in, size_t dim) {
  const Expr extent = in.tensor().shape[dim];
  const Expr position = from_start(in.size("index"), extent);
  in.graph().require_that(is_within(position, extent), "an index is out of bounds");
  return call("maximum", {position, index(0)});
}

Tensor import_select(Importer& in) {
  const size_t dim = in.dim(in.tensor().shape.size());
  return sliced(in, replaced(in.tensor().shape, dim, index(1)), dim, selected(in, dim));
}

Tensors import_split(Importer& in) {
  const size_t dim = in.dim(in.tensor().shape.size());
  Tensors parts;
  Expr start = index(0);
  while (parts.size() < in.argument("split_sizes").items.size()) {
    parts.push_back(sliced(in, in.shape(parts.size()), dim, start));
    start = add(start, parts.back().shape[dim]);
  }
  return parts;
}

std::vector<size_t> listed_dims(const Importer& in) {
  std::vector<size_t> dims;
  for (const Expr it : in.sizes("dims")) dims.push_back(wrapped_dim(it->number, in.shape().size()));
  return dims;
}

Tensor import_flip(Importer& in) {
  const Tensor source = at_least_1d(in.tensor());
  Exprs position = axes_of(source.shape);
  for (const size_t d : listed_dims(in))
    position[d] = subtract(subtract(source.shape[d], index(1)), position[d]);
  return in.view(source, source.shape, position);
}

// Each dimension becomes a pair: which copy, and where in it.
Tensor import_repeat(Importer& in) {
  const Exprs repeats = in.sizes("repeats");
  Shape sizes = in.tensor().shape;
  sizes.insert(sizes.begin(), repeats.size() - sizes.size(), index(1));
  Shape own;
  Shape shape;
  for (size_t d = 0; d < sizes.size(); ++d) {
    own.insert(own.end(), {index(1), sizes[d]});
    shape.insert(shape.end(), {repeats[d], sizes[d]});
  }
  return in.expanded({in.tensor().node, own}, shape);
}

Tensor import_unfold(Importer& in) {
  if (in.tensor().shape.empty()) return in.expanded(in.tensor(), in.shape());
  const size_t dim = in.dim(in.tensor().shape.size(), "dimension");
  Exprs position = axes_of(in.shape());
  position[dim] = add(multiply(position[dim], in.size("step")), position.back());
  position.pop_back();
  return in.view(in.tensor(), in.shape(), position);
}

// "order" lists the dimensions as PyTorch has them in memory, outermost first.
Tensor import_as_strided(Importer& in) {
  std::vector<size_t> order;
  for (const Expr it : in.sizes("order")) order.push_back(it->number);
  const Tensor memory = {in.permuted(in.tensor(), order).node, {count(in.tensor().shape)}};
  const Exprs strides = in.sizes("stride");
  Expr position = in.size("storage_offset");
  Expr last = position;
  for (size_t d = 0; d < strides.size(); ++d) {
    position = add(position, multiply(axis(d, in.shape()[d]), strides[d]));
    last = add(last, multiply(subtract(in.shape()[d], index(1)), strides[d]));
  }
  const Expr fits =
      both(call("le", {index(0), in.size("storage_offset")}), is_within(last, memory.shape[0]));
  const Expr holds = call("or", {fits, call("eq", {count(in.shape()), index(0)})});
  require<Unsupported>(known(holds) != 0, "it reads outside its operand");
  in.graph().require_that(holds, "a strided view reads outside its operand");
  return in.view(memory, in.shape(), {position});
}

// The part's element where it covers the position along `dim`, and else `otherwise`.
Expr covered_by(const Tensor& part, Exprs position, size_t dim, Expr start, Expr step,
                Expr otherwise) {
  const Expr distance = subtract(position[dim], start);
  position[dim] = floor_divide(distance, step);
  const Expr is_inside = both(is_within(position[dim], part.shape[dim]),
                              call("eq", {multiply(position[dim], step), distance}));
  return select(is_inside, cast(part.at(position, is_inside), otherwise->dtype), otherwise);
}

Tensor with_part(Importer& in, const Tensor& part, size_t dim, Expr start, Expr step) {
  const Exprs axes = axes_of(in.shape());
  const Expr body = covered_by(part, axes, dim, start, step, in.tensor().at(axes));
  return part.node->dtype == in.dtype() ? in.compute(in.dtype(), in.shape(), body)
                                        : in.result(body);
}

Tensor joined(Importer& in, const Tensors& parts, size_t dim) {
  if (parts.size() > kMostJoined) {
    const auto middle = parts.begin() + std::ssize(parts) / 2;
    return joined(
        in, {joined(in, {parts.begin(), middle}, dim), joined(in, {middle, parts.end()}, dim)},
        dim);
  }
  Expr length = index(0);
  for (const Tensor& it : parts) length = add(length, it.shape[dim]);
  const Shape shape = replaced(in.shape(), dim, length);
  Expr body = literal(compute_type(in.dtype()), 0);
  Expr start = index(0);
  bool converts = false;
  for (const Tensor& it : parts) {
    for (size_t d = 0; d < shape.size(); ++d) {
      if (d != dim) in.require_equal(it.shape[d], shape[d]);
    }
    body = covered_by(it, axes_of(shape), dim, start, index(1), body);
    start = add(start, it.shape[dim]);
    converts |= it.node->dtype != in.dtype();
  }
  return in.compute(in.dtype(), shape, converts ? held_as(body, in.dtype()) : body);
}

Tensor import_cat(Importer& in) {
  Tensors parts;
  for (const Argument& it : in.argument("tensors").items) {
    if (known(count(it.tensor.shape)) != 0) parts.push_back(it.tensor);
  }
  return parts.empty() ? in.result(index(0)) : joined(in, parts, in.dim(in.shape().size()));
}

Tensor import_pad(Importer& in) {
  const Tensor source = in.tensor();
  const Exprs padding = in.sizes("pad");
  Exprs position = axes_of(in.shape());
  Expr is_inside = truth(true);
  for (size_t i = 0; 2 * i < padding.size(); ++i) {
    const size_t d = position.size() - 1 - i;
    position[d] = subtract(position[d], padding[2 * i]);
    is_inside = both(is_inside, is_within(position[d], source.shape[d]));
  }
  const Expr filler = held_as(in.argument("value").scalar, in.dtype());
  return in.compute(in.dtype(), in.shape(),
                    select(is_inside, source.at(position, is_inside), filler));
}

Tensor import_bitcast(Importer& in) {
  const DType from = in.tensor().node->dtype;
  require<Unsupported>(
      byte_size(from) == byte_size(in.dtype()) && from != DType::Bool && in.dtype() != DType::Bool,
      "the types must be numbers of one size");
  const Expr bits = bitcast(cast(in.element("self", in.shape()), from), in.dtype());
  return in.compute(in.dtype(), in.shape(), cast(bits, compute_type(in.dtype())));
}

}  // namespace

void add_view_rules(Rules& rules) {
  rules.add(
      "view.default _unsafe_view.default alias.default clone.default detach.default "
      "lift_fresh_copy.default unsqueeze.default squeeze.dims squeeze.dim",
      [](Importer& in) { return in.tensor(); });
  rules.add("permute.default",
            [](Importer& in) { return in.permuted(in.tensor(), listed_dims(in)); });
  rules.add("expand.default", [](Importer& in) { return in.expanded(in.tensor(), in.shape()); });
  rules.add("slice.Tensor", import_slice);
  rules.add("select.int", import_select);
  rules.add_several("split_with_sizes.default", import_split);
  rules.add("flip.default", import_flip);
  rules.add("repeat.default", import_repeat);
  rules.add("unfold.default", import_unfold);
  rules.add("as_strided.default", import_as_strided);
  rules.add("cat.default", import_cat);
  rules.add("constant_pad_nd.default", import_pad);
  rules.add("view.dtype", import_bitcast);
  rules.add("slice_scatter.default", [](Importer& in) {
    const size_t dim = in.dim(in.shape().size());
    return with_part(in, in.tensor("src"), dim, slice_start(in, in.shape()[dim]), in.size("step"));
  });
  rules.add("select_scatter.default", [](Importer& in) {
    const size_t dim = in.dim(in.shape().size());
    const Tensor part = {in.tensor("src").node, replaced(in.shape(), dim, index(1))};
    return with_part(in, part, dim, selected(in, dim), index(1));
  });
}

}  // namespace ocl::graph::aten
