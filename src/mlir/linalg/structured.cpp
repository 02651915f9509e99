#include "mlir/linalg/structured.h"

#include <algorithm>

#include "graph/control.h"

namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// A reduction that is not recognised is unrolled, or else is a loop with so many steps a launch.
constexpr int64_t kMostUnrolled = 64;
constexpr int64_t kStepsInLaunch = 8;

Exprs substitute_all(Exprs list, const Exprs& positions) {
  for (Expr& it : list) it = substitute(it, positions);
  return list;
}

// Whether a float32 surely holds a number of that narrow type.
bool is_of_type(Expr x, DType narrow) {
  return x->op == Op::Load ? x->node->dtype == narrow
                           : x->op == Op::Cast && x->operands[0]->dtype == narrow;
}

// Whether a position lies between 0 and where it is when all loops end.
bool only_rises(Expr position) {
  return find(position, [](Expr it) { return known(it).value_or(0) < 0; }).empty();
}

// Such products go into their sum unrounded, as in PyTorch.
bool is_narrow_contraction(Expr term, DType stored) {
  const Expr exact = unrounded(term);
  return rounding_type(term) == stored && exact->is_call("multiply") &&
         contracts(exact->operands[0], exact->operands[1]) &&
         std::ranges::all_of(exact->operands, [&](Expr it) { return is_of_type(it, stored); });
}

// One result of a nest. The loops that its map lacks make up the inner axis.
class Result {
 public:
  Result(const Shape& extents, const Exprs& map, const Shape& shape, Exprs updates, Exprs initials)
      : loops_(extents.size()),
        updates_(std::move(updates)),
        initials_(std::move(initials)),
        shape_(shape) {
    for (size_t d = 0; d < map.size(); ++d) {
      const bool is_loop = map[d]->op == Op::Axis && loops_[map[d]->number] == nullptr;
      require<Unsupported>(is_loop || (known(map[d]) == 0 && known(shape[d]) == 1),
                           "each dimension of a result must follow one loop");
      if (is_loop) loops_[map[d]->number] = axis(d, shape[d]);
    }
    for (size_t i = 0; i < extents.size(); ++i) {
      if (loops_[i] == nullptr) reduced_.push_back(extents[i]);
    }
    extent_ = count(reduced_);
  }

  bool reduces() const { return known(extent_) != 1; }

  Expr element(Importer& in, size_t which, DType stored, bool in_order) const {
    if (reduces() && known(extent_) != 0) {
      if (const Expr merged = as_merge(which, stored, in_order)) return merged;
      if (const Expr found = as_position(which)) return found;
    }
    if (known(extent_).value_or(kMostUnrolled + 1) > kMostUnrolled) return as_loop(in, which);
    Exprs state = substitute_all(initials_, loops_at(index(0)));
    for (int64_t step = 0; step < extent_->number; ++step) state = after(state, index(step));
    return state[which];
  }

 private:
  Exprs loops_at(Expr step) const {
    const Exprs parts = unflatten(step, reduced_);
    Exprs loops = loops_;
    size_t next = 0;
    for (Expr& it : loops) it = it != nullptr ? it : parts[next++];
    return loops;
  }
  Expr placed(Expr x) const { return substitute(x, loops_at(axis(kInnerAxis, extent_))); }
  Expr state(size_t which) const { return unknown(which, initials_[which]->dtype); }

  Exprs after(const Exprs& state, Expr step) const {
    Exprs next = substitute_all(updates_, loops_at(step));
    for (Expr& it : next) it = with_unknowns(it, state);
    return next;
  }

  // Only the results that this one needs are carried: the others may have other shapes.
  Expr as_loop(Importer& in, size_t which) const {
    std::vector<size_t> carried = {which};
    for (size_t i = 0; i < carried.size(); ++i) {
      for (const Expr it :
           find(updates_[carried[i]], [](Expr x) { return x->op == Op::Unknown; })) {
        if (std::ranges::count(carried, it->number) == 0) carried.push_back(it->number);
      }
    }
    const auto stored = [&](const Exprs& state) {
      std::vector<Tensor> tensors;
      tensors.reserve(carried.size());
      for (const size_t i : carried)
        tensors.push_back(in.compute(state[i]->dtype, shape_, state[i]));
      return tensors;
    };
    const Exprs initial = substitute_all(initials_, loops_at(index(0)));
    const auto launch = [&](Expr number, const std::vector<Tensor>& tensors) {
      Exprs state = initial;
      for (size_t i = 0; i < carried.size(); ++i)
        state[carried[i]] = tensors[i].at(axes_of(shape_));
      for (int64_t i = 0; i < kStepsInLaunch; ++i) {
        const Expr step = add(multiply(number, index(kStepsInLaunch)), index(i));
        const Exprs next = after(state, clamped(step, extent_));
        for (const size_t it : carried)
          state[it] = select(call("lt", {step, extent_}), next[it], state[it]);
      }
      return stored(state);
    };
    return fold(in.graph(), ceil_divide(extent_, index(kStepsInLaunch)), stored(initial), launch)[0]
        .at(axes_of(shape_));
  }

  // What is merged into a result in each step, if it depends on no result.
  Expr merged_value(size_t which) const {
    const Expr merge = find_merge(updates_[which], state(which));
    if (merge == nullptr) return nullptr;
    const Expr x = merge->operands[merge->operands[0] == state(which) ? 1 : 0];
    return x->uses(kUnknownAxis) ? nullptr : placed(x);
  }

  // The order of a reduction is not defined, and so neither is where it rounds: here, at the end.
  // But a region that rounds to less than the result's type means each step.
  Expr as_merge(size_t which, DType stored, bool in_order) const {
    const Expr x = merged_value(which);
    if (x == nullptr) return nullptr;
    const Expr update = updates_[which];
    const std::string_view function = unrounded(update)->name;
    const Expr initial = placed(initials_[which]);
    if ((in_order || rounding_type(update) != stored) && is_float(x->dtype) &&
        (function == "add" || function == "multiply")) {
      return reduction_in_order(function, rounding_type(update), extent_, initial, x);
    }
    const Expr term = is_narrow_contraction(x, stored) ? unrounded(x) : x;
    Expr total = function == "add" && term->is_call("multiply") && !term->is_index
                     ? product(extent_, term->operands[0], term->operands[1])
                     : reduction(function, extent_, x);
    const bool is_idle =
        function == "add" && initial->op == Op::Constant && initial->value().equals(0);
    if (!is_idle) total = call(function, {initial, total});
    return unrounded(update) == update ? total : rounded(total, update->operands[0]->dtype);
  }

  // select(x > largest, position, found), beside largest = maximum(x, largest); or the opposite.
  Expr as_position(size_t which) const {
    const Expr update = updates_[which];
    if (!update->is_call("select") || update->operands[2] != state(which) ||
        update->operands[1]->uses(kUnknownAxis) || !update->operands[0]->is_call("lt")) {
      return nullptr;
    }
    const Exprs& compared = update->operands[0]->operands;
    const bool seeks_largest = compared[0]->op == Op::Unknown;
    const Expr best = compared[seeks_largest ? 0 : 1];
    if (best->op != Op::Unknown) return nullptr;
    std::string_view function = seeks_largest ? "maximum" : "minimum";
    if (is_float(best->dtype)) function = seeks_largest ? "maximumf" : "minimumf";
    const Expr x = merged_value(best->number);
    if (x != placed(compared[seeks_largest ? 1 : 0]) ||
        unrounded(updates_[best->number])->name != function) {
      return nullptr;
    }
    const Expr step = axis(kInnerAxis, extent_);
    const auto first = [&](Expr holds) { return first_where(extent_, holds); };
    const Expr initial = placed(initials_[best->number]);
    // Once the state is NaN, nothing compares with it.
    const Expr counts =
        is_float(x->dtype) ? call("lt", {step, first(call("isnan", {x}))}) : truth(true);
    const Expr extreme = reduction(function, extent_, select(counts, x, initial));
    const Expr found = clamped(first(call("eq", {x, extreme})), extent_);
    const Expr improves =
        seeks_largest ? call("lt", {initial, extreme}) : call("lt", {extreme, initial});
    return select(improves, substitute(update->operands[1], loops_at(found)),
                  placed(initials_[which]));
  }

  Exprs loops_;
  Exprs updates_;
  Exprs initials_;
  Shape shape_;
  Shape reduced_;
  Expr extent_;
};

}  // namespace

Expr loop(size_t which) {
  require<Unsupported>(which < kMostAxes, "an operation is limited to {} loops", kMostAxes);
  return axis(which, index(int64_t{1} << 40));
}

Exprs first_loops(size_t count) {
  Exprs loops;
  while (loops.size() < count) loops.push_back(loop(loops.size()));
  return loops;
}

Shape extents_of(Importer& in, const Structured& nest) {
  Shape extents(nest.loop_count);
  for (size_t i = 0; i < nest.maps.size(); ++i) {
    const Shape& shape = in.operand(i).tensor.shape;
    require(shape.size() == nest.maps[i].size(), "operand {} must have {} dimensions", i + 1,
            nest.maps[i].size());
    for (size_t d = 0; d < shape.size(); ++d) {
      if (nest.maps[i][d]->op != Op::Axis) continue;
      Expr& extent = extents.at(nest.maps[i][d]->number);
      if (extent != nullptr && extent != shape[d]) {
        in.require_that(call("eq", {extent, shape[d]}),
                        text("operand {} has the wrong size in dimension {}", i + 1, d));
      }
      if (extent == nullptr || known(shape[d])) extent = shape[d];
    }
  }
  require(std::ranges::count(extents, nullptr) == 0,
          "no operand gives the extent of one of its loops");
  Exprs last = extents;
  for (Expr& it : last) it = subtract(it, index(1));
  const Expr is_empty = call("eq", {count(extents), index(0)});
  for (size_t i = 0; i < nest.maps.size(); ++i) {
    for (size_t d = 0; d < nest.maps[i].size(); ++d) {
      if (nest.maps[i][d]->op == Op::Axis) continue;
      const Expr fits = is_within(substitute(nest.maps[i][d], last), in.operand(i).tensor.shape[d]);
      in.require_that(call("or", {is_empty, fits}),
                      text("operand {} is too small in dimension {}", i + 1, d));
    }
  }
  return extents;
}

void import_structured(Importer& in, const Operation& operation, const Structured& nest) {
  require(
      nest.maps.size() == operation.operands.size() && operation.results.size() <= nest.maps.size(),
      "it takes {} operands", nest.maps.size());
  const Shape extents = extents_of(in, nest);
  const size_t inputs = nest.maps.size() - operation.results.size();
  Exprs elements;
  Exprs initials;
  for (size_t i = 0; i < nest.maps.size(); ++i) {
    const Value& operand = in.operand(i);
    Exprs position = substitute_all(nest.maps[i], axes_of(extents));
    for (size_t d = 0; d < position.size(); ++d) {
      if (nest.maps[i][d]->op == Op::Axis) continue;
      const Expr size = operand.tensor.shape[d];
      if (!only_rises(nest.maps[i][d])) in.check(in.index_check(position[d], size), extents);
      position[d] = clamped(position[d], size);
    }
    const Expr element = operand.scalar != nullptr ? operand.scalar : operand.tensor.at(position);
    if (i >= inputs) initials.push_back(element);
    elements.push_back(i < inputs ? element : unknown(i - inputs, element->dtype));
  }
  const Exprs updates = nest.body(extents, elements);
  require(updates.size() == initials.size(), "its region must yield {} values", initials.size());
  const auto shape_of = [&](size_t r) {
    const Exprs& map = nest.maps.at(inputs + r);
    Shape shape = in.tensor(inputs + r).shape;
    for (size_t d = 0; d < shape.size(); ++d) {
      if (map[d]->op == Op::Axis) shape[d] = extents[map[d]->number];
    }
    return shape;
  };
  const auto states_in = [](Expr x) {
    return find(x, [](Expr it) { return it->op == Op::Unknown; });
  };
  // A check of what a result holds is one more result, which stays true for as long as it holds.
  for (Check& check : in.take_checks_of_results()) {
    const size_t r = states_in(check.holds)[0]->number;
    Exprs steps = updates;
    Exprs starts = initials;
    steps.push_back(both(unknown(updates.size(), DType::Bool), check.holds));
    starts.push_back(truth(true));
    check.holds = Result(extents, nest.maps.at(inputs + r), shape_of(r), steps, starts)
                      .element(in, updates.size(), DType::Bool, false);
    in.check(check, shape_of(r));
  }
  for (size_t r = 0; r < updates.size(); ++r) {
    const Exprs& map = nest.maps[inputs + r];
    const Shape shape = shape_of(r);
    const Result result(extents, map, shape, updates, initials);
    for (const Expr state : states_in(updates[r])) {
      require<Unsupported>(nest.maps[inputs + state->number] == map || !result.reduces(),
                           "results that are reduced together must have one map");
    }
    const DType stored = Element(in.result_type(r)).stored;
    in.give(in.compute(stored, shape, result.element(in, r, stored, in.reduces_in_order())), r);
  }
}

}  // namespace ocl::mlir::linalg
