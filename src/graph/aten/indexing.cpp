#include <algorithm>

#include "graph/aten/importer.h"
#include "graph/control.h"
#include "graph/routine_nodes.h"
#include "support/error.h"

// Operators that take positions from data.
namespace ocl::graph::aten {
namespace {

// The row-major positions of the elements that are not zero. The host waits for their number.
Tensor nonzero_places(Importer& in, const Tensor& source) {
  const Shape flat = {count(source.shape)};
  const Expr is_set = cast(Tensor{source.node, flat}.at(axes_of(flat)), DType::Bool);
  const Tensor ones = in.compute(DType::I64, flat, cast(is_set, DType::I64));
  const Tensor running = in.compute(DType::I64, flat, along("scan_add", DType::I64, ones, 0));
  const Expr total = running.at({subtract(flat[0], index(1))}, call("lt", {index(0), flat[0]}));
  const Expr found = as_size(in.graph(), select(call("lt", {index(0), flat[0]}), total, index(0)));
  const Shape shape = {call("maximum", {found, index(0)})};
  const Tensor places = in.compute(
      DType::I64, flat, select(is_set, subtract(running.at(axes_of(flat)), index(1)), index(-1)));
  const Tensor zeros = in.compute(DType::I64, shape, index(0));
  return in.compute(
      DType::I64, shape,
      scattered(zeros, places, in.compute(DType::I64, flat, axis(0, flat[0])), false));
}

Exprs coordinates(const Tensor& places, const Shape& shape) {
  return unflatten(clamped(places.at(axes_of(places.shape)), count(shape)), shape);
}

Tensor import_nonzero(Importer& in) {
  const Tensor places = nonzero_places(in, in.tensor());
  const Exprs parts = coordinates(places, in.tensor().shape);
  const Shape shape = {places.shape[0], index(std::ssize(parts))};
  Expr body = index(0);
  for (int64_t d = 0; d < std::ssize(parts); ++d) {
    body = select(call("eq", {axis(1, shape[1]), index(d)}), cast(parts[d], DType::I64), body);
  }
  return in.compute(DType::I64, shape, body);
}

bool is_mask(const Tensor& it) {
  return it.node != nullptr && (it.node->dtype == DType::Bool || it.node->dtype == DType::U8);
}

// One for each dimension that is indexed or skipped.
Tensors integer_indices(Importer& in) {
  Tensors list;
  for (const Argument& it : in.argument("indices").items) {
    if (!is_mask(it.tensor)) {
      list.push_back(it.tensor);
      continue;
    }
    require<Unsupported>(!it.tensor.shape.empty(), "a mask must have dimensions");
    const Tensor places = nonzero_places(in, it.tensor);
    for (const Expr part : coordinates(places, it.tensor.shape)) {
      list.push_back(in.compute(DType::I64, places.shape, part));
    }
  }
  return list;
}

// For each position of the shape, one in "self".
struct Selection {
  Shape shape;
  Exprs position;
};

// NumPy's rules: the indices broadcast, and their dimensions come first unless they are neighbours.
Selection advanced_selection(Importer& in) {
  const Shape whole = in.tensor().shape;
  Tensors indices = integer_indices(in);
  indices.resize(whole.size());
  std::vector<size_t> indexed;
  Shape common;
  for (size_t d = 0; d < whole.size(); ++d) {
    if (indices[d].node == nullptr) continue;
    indexed.push_back(d);
    const Shape& own = indices[d].shape;
    common.insert(common.begin(), std::max(own.size(), common.size()) - common.size(), index(1));
    for (size_t i = 1; i <= own.size(); ++i) {
      if (Expr& size = common[common.size() - i]; known(size) == 1) size = own[own.size() - i];
    }
  }
  const size_t first = indexed.back() - indexed.at(0) < indexed.size() ? indexed[0] : 0;
  Selection it = {{}, Exprs(whole.size())};
  Shape leading;
  for (size_t d = 0; d < whole.size(); ++d) {
    if (d == first) {
      it.shape.insert(it.shape.end(), common.begin(), common.end());
      leading = it.shape;
    }
    if (indices[d].node != nullptr) continue;
    it.position[d] = axis(it.shape.size(), whole[d]);
    it.shape.push_back(whole[d]);
  }
  for (const size_t d : indexed) {
    const Expr given = indices[d].at(in.broadcast(indices[d].shape, leading));
    it.position[d] = in.checked_index(given, whole[d], leading, true);
  }
  return it;
}

Selection selection_along(Importer& in) {
  const Shape whole = at_least_1d(in.tensor()).shape;
  const Tensor indices = at_least_1d(in.tensor("index"));
  const size_t dim = in.dim(whole.size());
  const Exprs axes = axes_of(indices.shape);
  for (size_t d = 0; d < whole.size(); ++d) {
    if (d != dim)
      in.graph().require_that(call("le", {indices.shape.at(d), whole[d]}),
                              "an index is larger than its tensor");
  }
  return {indices.shape,
          replaced(axes, dim, in.checked_index(indices.at(axes), whole[dim], indices.shape))};
}

Expr has_elements(const Tensor& tensor) { return call("lt", {index(0), count(tensor.shape)}); }

Tensor gathered(Importer& in, const Tensor& source, const Selection& it) {
  return in.compute(in.dtype(), it.shape, source.at(it.position, has_elements(source)));
}

Tensor picked(Importer& in, const Tensor& source, size_t dim, const Tensor& indices) {
  Shape shape = source.shape;
  const auto place = shape.erase(shape.begin() + static_cast<ptrdiff_t>(dim));
  shape.insert(place, indices.shape.begin(), indices.shape.end());
  Exprs position = axes_of(shape);
  const auto first = position.begin() + static_cast<ptrdiff_t>(dim);
  const auto last = first + std::ssize(indices.shape);
  const Expr chosen = in.checked_index(indices.at({first, last}), source.shape[dim], shape);
  position.insert(position.erase(first, last), chosen);
  return gathered(in, source, {shape, position});
}

Tensor updated(Importer& in, const Selection& it, const Tensor& updates, bool adds) {
  const Tensor original = at_least_1d(in.tensor());
  require<Unsupported>(!adds || in.dtype() != DType::Bool, "truths cannot be accumulated");
  const Expr place =
      select(has_elements(original), flatten(it.position, original.shape), index(-1));
  const Tensor places = in.compute(DType::I64, it.shape, place);
  if (!adds || byte_size(in.dtype()) >= 4) {
    return in.compute(in.dtype(), original.shape, scattered(original, places, updates, adds));
  }
  // No device adds narrower numbers atomically.
  const DType wide = is_float(in.dtype()) ? DType::F32 : DType::I32;
  const auto as = [&](DType dtype, const Tensor& x) {
    return in.compute(dtype, x.shape, held_as(x.at(axes_of(x.shape)), dtype));
  };
  return as(in.dtype(), in.compute(wide, original.shape,
                                   scattered(as(wide, original), places, as(wide, updates), true)));
}

Tensor import_index_put(Importer& in) {
  const bool adds = in.integer("accumulate") != 0;
  const std::vector<Argument>& indices = in.argument("indices").items;
  const Tensor values = in.tensor("values");
  if (indices.size() == 1 && is_mask(indices[0].tensor) && known(count(values.shape)) == 1 &&
      !adds) {
    Tensor mask = indices[0].tensor;
    mask.shape.resize(in.shape().size(), index(1));
    return in.result(select(cast(mask.at(in.broadcast(mask.shape, in.shape())), DType::Bool),
                            held_as(Tensor{values.node, {}}.at({}), in.dtype()),
                            in.element("self", in.shape())));
  }
  const Selection it = advanced_selection(in);
  Shape own = values.shape;
  while (own.size() > it.shape.size()) own.erase(own.begin());
  require<Unsupported>(values.node->dtype == in.dtype(), "its values must have its tensor's type");
  return updated(in, it, in.expanded({values.node, own}, it.shape), adds);
}

Tensor scattered_along(Importer& in, bool adds) {
  const Selection it = selection_along(in);
  return updated(in, it,
                 in.has("src") ? in.view(at_least_1d(in.tensor("src")), it.shape, axes_of(it.shape))
                               : in.compute(in.dtype(), it.shape,
                                            held_as(in.argument("value").scalar, in.dtype())),
                 adds);
}

}  // namespace

void add_indexing_rules(Rules& rules) {
  rules.add("index.Tensor",
            [](Importer& in) { return gathered(in, in.tensor(), advanced_selection(in)); });
  rules.add("gather.default", [](Importer& in) {
    if (known(count(in.shape())) == 0) return in.result(index(0));
    return gathered(in, at_least_1d(in.tensor()), selection_along(in));
  });
  rules.add("embedding.default",
            [](Importer& in) { return picked(in, in.tensor("weight"), 0, in.tensor("indices")); });
  rules.add("index_select.default", [](Importer& in) {
    const Tensor source = at_least_1d(in.tensor());
    return picked(in, source, in.dim(source.shape.size()), in.tensor("index"));
  });
  rules.add("index_put.default", import_index_put);
  rules.add("scatter.src scatter.value", [](Importer& in) { return scattered_along(in, false); });
  rules.add("scatter_add.default", [](Importer& in) { return scattered_along(in, true); });
  rules.add("nonzero.default", import_nonzero);
}

}  // namespace ocl::graph::aten
