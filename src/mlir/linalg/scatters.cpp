#include <algorithm>

#include "graph/control.h"
#include "graph/routine_nodes.h"
#include "mlir/linalg/structured.h"

// Scatters and gathers of slices, and of elements whose places a region computes.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

Expr is_inside(const Exprs& position, const Shape& shape) {
  require(position.size() == shape.size(), "it must have {} indices", shape.size());
  Expr holds = truth(true);
  for (size_t d = 0; d < position.size(); ++d)
    holds = both(holds, is_within(position[d], shape[d]));
  return holds;
}

// `part` is (batch..., slice...). The indices, which are the second operand, are (batch..., depth),
// and a mask of the batch may follow them.
struct Slices {
  Slices(Importer& in, const Operation& operation, const Shape& part, const Shape& whole) {
    Tensor indices = in.tensor(1);
    const std::vector<int64_t> dims = integers(operation, "dimension_map");
    const size_t depth = dims.empty() ? known(indices.shape.at(1)).value_or(0) : dims.size();
    const size_t rank =
        operation.name.starts_with("tm_tensor") ? 1 : part.size() + depth - whole.size();
    require<Unsupported>(depth > 0 && rank <= part.size() && part.size() - rank <= whole.size(),
                         "its indices must have a static depth, which suits its tensors");
    batch = {part.begin(), part.begin() + static_cast<ptrdiff_t>(rank)};
    Shape wanted = batch;
    wanted.push_back(index(static_cast<int64_t>(depth)));
    if (indices.shape.size() == rank) indices.shape.push_back(index(1));
    in.require_shape(indices.shape, wanted);

    const Exprs axes = axes_of(part);
    position.assign(whole.size(), index(0));
    std::copy_backward(axes.begin() + std::ssize(batch), axes.end(), position.end());
    for (size_t i = 0; i < depth; ++i) {
      Exprs at = axes_of(batch);
      at.push_back(index(static_cast<int64_t>(i)));
      Expr& it = position.at(dims.empty() ? i : dims[i]);
      it = add(it, cast(indices.at(at), DType::I64));
    }
    Expr is_wanted = truth(true);
    if (operation.operands.size() == 4) {
      in.require_shape(in.tensor(2).shape, batch);
      is_wanted = cast(in.tensor(2).at(axes_of(batch)), DType::Bool);
    }
    is_used = both(is_wanted, is_inside(position, whole));
    const bool scatters = operation.name.ends_with("scatter");
    in.check({call("eq", {is_wanted, is_used}),
              text("a {}'s index is out of range", scatters ? "scatter" : "gather")},
             part);
  }

  Shape batch;
  Exprs position;
  Expr is_used;
};

Tensor places_of(Importer& in, const Shape& part, Expr is_used, const Exprs& position,
                 const Shape& whole) {
  return in.compute(DType::I64, part, select(is_used, flatten(position, whole), index(-1)));
}

// Both are (rounds, updates), and no place comes twice in a round.
Tensor merged_round(Importer& in, const RegionFunction& merge, const Tensor& original,
                    const Tensor& places, const Tensor& updates, Expr round) {
  const Shape row = {places.shape[1]};
  const Exprs at = {round, axis(0, row[0])};
  const Tensor flat = {original.node, {count(original.shape)}};
  const Expr old =
      flat.at({clamped(places.at(at), flat.shape[0])}, call("le", {index(0), places.at(at)}));
  const Tensor merged = in.compute(row, merge({updates.at(at), old}));
  return in.compute(original.shape,
                    scattered(original, in.compute(DType::I64, row, places.at(at)), merged, false));
}

void import_scatter(Importer& in, const Operation& operation) {
  Tensor updates = in.tensor(0);
  const Tensor original = in.tensor(operation.operands.size() - 1);
  const DType dtype = original.node->dtype;
  require(updates.node->dtype == dtype, "its updates must have its result's type");
  const Slices slices(in, operation, updates.shape, original.shape);
  Tensor places = places_of(in, updates.shape, slices.is_used, slices.position, original.shape);
  const RegionFunction merge(in, operation, {dtype, dtype});
  const bool adds = merge.merging_function(dtype) == "add";
  if (adds || merge.result() == unknown(0, dtype)) {
    return in.give(in.compute(original.shape, scattered(original, places, updates, adds)));
  }
  if (operation.find("unique_indices") != nullptr && integer(operation, "unique_indices") != 0) {
    updates.shape = places.shape = {index(1), count(updates.shape)};
    return in.give(merged_round(in, merge, original, places, updates, index(0)));
  }
  const Expr slice = count({updates.shape.begin() + std::ssize(slices.batch), updates.shape.end()});
  updates.shape = places.shape = {count(slices.batch), slice};
  in.give(fold(in.graph(), places.shape[0], {original},
               [&](Expr round, const std::vector<Tensor>& state) {
                 return std::vector{merged_round(in, merge, state[0], places, updates, round)};
               })[0]);
}

// The source's element, where it is used.
Expr element_if(const Tensor& source, Exprs position, Expr is_used, Expr otherwise) {
  for (size_t d = 0; d < position.size(); ++d) position[d] = clamped(position[d], source.shape[d]);
  return select(is_used, source.at(position, is_used), otherwise);
}

void import_gather(Importer& in, const Operation& operation) {
  const Tensor old = in.tensor(operation.operands.size() - 1);
  const Slices slices(in, operation, old.shape, in.tensor(0).shape);
  in.give(in.compute(old.shape, element_if(in.tensor(0), slices.position, slices.is_used,
                                           old.at(axes_of(old.shape)))));
}

// The region gives a position, and then one more value.
std::pair<Exprs, Expr> mapped_position(Importer& in, const Operation& operation,
                                       const Shape& shape) {
  Exprs position = in.run_for_each(shape, operation.regions.at(0), axes_of(shape));
  const Expr last = position.at(position.size() - 1);
  position.pop_back();
  return {position, last};
}

void import_map_load(Importer& in, const Operation& operation) {
  const Shape shape = in.tensor(1).shape;
  const auto [position, padding] = mapped_position(in, operation, shape);
  in.give(in.compute(
      shape, element_if(in.tensor(0), position, is_inside(position, in.tensor(0).shape), padding)));
}

void import_map_store(Importer& in, const Operation& operation) {
  const Tensor updates = in.tensor(0);
  const Tensor original = in.tensor(1);
  require(updates.node->dtype == original.node->dtype, "its updates must have its result's type");
  const auto [position, is_wanted] = mapped_position(in, operation, updates.shape);
  const Expr is_used = both(is_wanted, is_inside(position, original.shape));
  in.check({call("eq", {is_wanted, is_used}), "a store's index is out of range"}, updates.shape);
  const Tensor places = places_of(in, updates.shape, is_used, position, original.shape);
  in.give(in.compute(original.shape, scattered(original, places, updates, false)));
}

}  // namespace

void add_scatter_rules(Rules& rules) {
  rules["tm_tensor.scatter"] = rules["iree_linalg_ext.scatter"] = import_scatter;
  rules["iree_linalg_ext.gather"] = import_gather;
  rules["iree_linalg_ext.map_load"] = import_map_load;
  rules["iree_linalg_ext.map_store"] = import_map_store;
}

}  // namespace ocl::mlir::linalg
