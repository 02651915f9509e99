#include <algorithm>
#include <numeric>

#include "mlir/linalg/forms.h"
#include "mlir/linalg/importer.h"

// Cutting tensors and putting them together.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

struct Slice {
  Exprs offsets;
  Shape sizes;
  Exprs strides;
};

// An offset that depends on data is checked by a kernel, and kept inside until the host hears of
// it.
Slice within(Importer& in, Slice slice, const Shape& whole) {
  const size_t rank = whole.size();
  require(
      slice.offsets.size() == rank && slice.sizes.size() == rank && slice.strides.size() == rank,
      "a slice must have its tensor's rank");
  const Expr is_empty = call("eq", {count(slice.sizes), index(0)});
  for (size_t d = 0; d < rank; ++d) {
    const Expr span = multiply(subtract(slice.sizes[d], index(1)), slice.strides[d]);
    Expr first = slice.offsets[d];
    if (!first->is_size) {
      in.require_that(call("le", {index(0), slice.strides[d]}), "a stride is negative");
      Check check = in.index_check(first, subtract(whole[d], span));
      check.holds = call("or", {is_empty, check.holds});
      in.check(check, {});
      slice.offsets[d] = clamped(first, subtract(whole[d], span));
      first = index(0);
    }
    const Expr fits = both(is_within(first, whole[d]), is_within(add(first, span), whole[d]));
    in.require_that(call("or", {is_empty, fits}),
                    text("a slice leaves its tensor in dimension {}", d));
  }
  return slice;
}

Slice read_slice(Importer& in, size_t next, const Shape& whole) {
  return within(in,
                {in.mixed("static_offsets", next), in.mixed("static_sizes", next),
                 in.mixed("static_strides", next)},
                whole);
}

// The result's type may leave out dimensions of 1.
void give_slice(Importer& in, const Tensor& whole, const Slice& slice) {
  Exprs position = axes_of(slice.sizes);
  for (size_t d = 0; d < position.size(); ++d) {
    position[d] = add(slice.offsets[d], multiply(position[d], slice.strides[d]));
  }
  Tensor part = in.compute(slice.sizes, whole.at(position));
  const std::vector<int64_t>& declared = in.result_type().shape;
  for (size_t d = 0; part.shape.size() > declared.size();) {
    if (known(part.shape.at(d)) == 1 && (d == declared.size() || declared.at(d) != 1)) {
      part.shape.erase(part.shape.begin() + static_cast<ptrdiff_t>(d));
    } else {
      ++d;
    }
  }
  in.give(part);
}

// The part's element where the slice covers the position, and else `otherwise`.
Expr overlaid(const Tensor& part, const Slice& slice, Exprs position, Expr otherwise) {
  Expr is_inside = truth(true);
  for (size_t d = 0; d < position.size(); ++d) {
    const Expr distance = subtract(position[d], slice.offsets[d]);
    position[d] = floor_divide(distance, slice.strides[d]);
    is_inside =
        both(is_inside, both(is_within(position[d], slice.sizes[d]),
                             call("eq", {multiply(position[d], slice.strides[d]), distance})));
  }
  return select(is_inside, Tensor{part.node, slice.sizes}.at(position, is_inside), otherwise);
}

Tensor inserted(Importer& in, const Tensor& part, const Tensor& whole, const Slice& slice) {
  in.require_that(call("eq", {count(part.shape), count(slice.sizes)}),
                  "a slice differs in size from its source");
  for (size_t d = 0; d < slice.strides.size(); ++d) {
    in.require_that(call("ne", {slice.strides[d], index(0)}), "a stride is 0");
  }
  const Exprs axes = axes_of(whole.shape);
  return in.compute(whole.node->dtype, whole.shape, overlaid(part, slice, axes, whole.at(axes)));
}

Tensor inserted(Importer& in) {
  return inserted(in, in.tensor(0), in.tensor(1), read_slice(in, 2, in.tensor(1).shape));
}

Exprs repeated(size_t length, int64_t value) { return Exprs(length, index(value)); }

void import_concat(Importer& in, const Operation& operation) {
  const int64_t dim = integer(operation, "dim");
  Shape shape = in.tensor(0).shape;
  for (size_t i = 1; i < operation.operands.size(); ++i)
    shape.at(dim) = add(shape.at(dim), in.tensor(i).shape.at(dim));
  Tensor whole = in.compute(shape, Element(in.result_type()).zero());
  Slice slice = {repeated(shape.size(), 0), shape, repeated(shape.size(), 1)};
  for (size_t i = 0; i < operation.operands.size(); ++i) {
    const Tensor part = in.tensor(i);
    slice.sizes.at(dim) = part.shape.at(dim);
    in.require_shape(part.shape, slice.sizes);
    whole = inserted(in, part, whole, slice);
    slice.offsets[dim] = add(slice.offsets[dim], part.shape[dim]);
  }
  in.give(whole);
}

void import_pad(Importer& in, const Operation& operation) {
  const Tensor source = in.tensor(0);
  size_t next = 1;
  const Exprs low = in.mixed("static_low", next);
  const Exprs high = in.mixed("static_high", next);
  Shape shape = source.shape;
  for (size_t d = 0; d < shape.size(); ++d) shape[d] = add(shape[d], add(low.at(d), high.at(d)));
  const Exprs axes = axes_of(shape);
  const Expr filler = in.run_for_each(shape, operation.regions.at(0), axes).at(0);
  const Slice slice = {low, source.shape, repeated(shape.size(), 1)};
  Value result = {.tensor = in.compute(shape, overlaid(source, slice, axes, filler))};
  if (filler == Element(in.result_type()).zero() && low == high &&
      std::ranges::all_of(low, is_never_negative)) {
    result.unpadded = source;
    result.padding = low;
  }
  in.give(result);
}

// How linalg.pack cuts a tensor into tiles.
struct Tiling {
  Tiling(Importer& in, const Operation& operation, bool packs)
      : cut(integers(operation, "inner_dims_pos")), order(integers(operation, "outer_dims_perm")) {
    // The destination comes last in the custom form, and second in the generic one.
    const bool is_custom = in.operand_type(operation.operands.size() - 1).is_shaped();
    destination = in.tensor(is_custom ? operation.operands.size() - 1 : 1).shape;
    size_t next = is_custom ? 1 : 2;
    const auto dynamic =
        std::ranges::count(integers(operation, "static_inner_tiles"), kNextOperand);
    if (std::ssize(operation.operands) > 2 + dynamic) filler = in.scalar(next++);
    tiles = in.mixed("static_inner_tiles", next);
    plain = packs ? in.tensor(0).shape : destination;
    if (order.empty()) {
      order.resize(plain.size());
      std::iota(order.begin(), order.end(), 0);
    }
    require(order.size() == plain.size() &&
                std::set(order.begin(), order.end()).size() == order.size() &&
                cut.size() == tiles.size() && std::set(cut.begin(), cut.end()).size() == cut.size(),
            "its dimensions do not agree");
    steps = repeated(plain.size(), 1);
    for (size_t i = 0; i < cut.size(); ++i) {
      in.require_that(call("lt", {index(0), tiles[i]}), "a tile is empty");
      steps.at(cut[i]) = tiles[i];
    }
    for (const int64_t d : order) tiled.push_back(ceil_divide(plain.at(d), steps.at(d)));
    tiled.insert(tiled.end(), tiles.begin(), tiles.end());
    in.require_shape(packs ? destination : in.tensor(0).shape, tiled);
  }

  std::vector<int64_t> cut;
  std::vector<int64_t> order;
  Shape destination;
  Expr filler = nullptr;
  Exprs tiles;
  Exprs steps;
  Shape plain;
  Shape tiled;
};

void import_pack(Importer& in, const Operation& operation) {
  const Tiling it(in, operation, true);
  const Exprs axes = axes_of(it.tiled);
  const size_t rank = it.plain.size();
  Exprs position(rank);
  for (size_t i = 0; i < rank; ++i)
    position[it.order[i]] = multiply(axes[i], it.steps[it.order[i]]);
  for (size_t i = 0; i < it.cut.size(); ++i)
    position[it.cut[i]] = add(position[it.cut[i]], axes[rank + i]);
  const Expr filler = it.filler != nullptr ? it.filler : Element(in.result_type()).zero();
  in.give(in.compute(
      it.tiled,
      overlaid(in.tensor(0), {repeated(rank, 0), it.plain, repeated(rank, 1)}, position, filler)));
}

void import_unpack(Importer& in, const Operation& operation) {
  const Tiling it(in, operation, false);
  const Exprs axes = axes_of(it.plain);
  Exprs position;
  for (const int64_t d : it.order) position.push_back(floor_divide(axes[d], it.steps[d]));
  for (const int64_t d : it.cut) position.push_back(modulo(axes[d], it.steps[d]));
  in.give(in.compute(it.plain, in.tensor(0).at(position)));
}

void import_flow_slice(Importer& in, const Operation& /*operation*/) {
  const Tensor whole = in.tensor(0);
  const size_t rank = whole.shape.size();
  Slice slice = {.strides = repeated(rank, 1)};
  for (size_t d = 0; d < rank; ++d) {
    slice.offsets.push_back(in.scalar(1 + d));
    slice.sizes.push_back(in.size(1 + rank + d));
  }
  give_slice(in, whole, within(in, slice, whole.shape));
}

}  // namespace

void add_slice_rules(Rules& rules) {
  rules["tensor.extract_slice"] =
      rules["flow.dispatch.tensor.load"] = [](Importer& in, const Operation& /*operation*/) {
        give_slice(in, in.tensor(0), read_slice(in, 1, in.tensor(0).shape));
      };
  rules["tensor.insert_slice"] = [](Importer& in, const Operation& /*operation*/) {
    in.give(inserted(in));
  };
  rules["flow.dispatch.tensor.store"] = [](Importer& in, const Operation& it) {
    require<Unsupported>(!in.is_conditional(),
                         "a store under a condition, or in a loop that is kept, is not supported");
    const Tensor stored = inserted(in);
    in.value(it.operands[1]) = {.tensor = stored};
  };
  rules["flow.tensor.slice"] = import_flow_slice;
  rules["tensor.concat"] = import_concat;
  rules["tensor.pad"] = import_pad;
  rules["linalg.pack"] = rules["tensor.pack"] = import_pack;
  rules["linalg.unpack"] = rules["tensor.unpack"] = import_unpack;
}

}  // namespace ocl::mlir::linalg
