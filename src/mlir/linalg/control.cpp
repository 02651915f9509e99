#include <algorithm>
#include <utility>

#include "mlir/linalg/forms.h"
#include "mlir/linalg/junction.h"

// Constants, calls, structured control flow and assertions.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// A loop with more steps, or with steps that are not known, is kept as a loop.
constexpr int kMostTrips = 1024;

// Nothing if the loop is to be kept.
std::optional<int64_t> unrolled_trips(Expr position, Expr end, Expr step) {
  for (int64_t trips = 0; trips <= kMostTrips; ++trips, position = add(position, step)) {
    const std::optional<int64_t> goes_on = known(call("lt", {position, end}));
    if (goes_on != 1) return goes_on ? std::optional(trips) : std::nullopt;
  }
  return std::nullopt;
}

void import_for(Importer& in, const Operation& operation) {
  require<Unsupported>(operation.find("unsignedCmp") == nullptr, "its bounds must be signed");
  const Region& body = operation.regions.at(0);
  Values state = in.operands(3);
  const auto with_counter = [&](Expr position) {
    Values all = {{position}};
    all.insert(all.end(), state.begin(), state.end());
    return all;
  };
  if (const std::optional<int64_t> trips =
          unrolled_trips(in.scalar(0), in.scalar(1), in.scalar(2))) {
    Expr position = in.scalar(0);
    for (int64_t trip = 0; trip < *trips; ++trip) {
      state = in.run(body, with_counter(position));
      position = add(position, in.scalar(2));
    }
    return in.give_all(state);
  }
  Junction again(in, body.at(0).arguments, true);
  Junction done(in, {});
  const Exprs bounds = {in.size(0), in.size(1), in.size(2)};
  in.require_that(call("lt", {index(0), bounds[2]}), "its step is not positive");
  again.jump(with_counter(bounds[0]));
  Values current = again.place();
  const Expr position =
      std::exchange(current[0].scalar, Element(in.operand_type(0)).hold(current[0].scalar));
  done.jump_if(call("le", {bounds[1], position}), {});
  state = in.run(body, current);
  again.jump(with_counter(add(position, bounds[2])));
  done.place();
  in.give_all({current.begin() + 1, current.end()});
}

void import_while(Importer& in, const Operation& operation) {
  Values state = in.operands();
  const auto test = [&] {
    state = in.run(operation.regions.at(0), state);
    const Expr goes_on = state.at(0).scalar;
    require(goes_on != nullptr, "its condition must be a scalar");
    state.erase(state.begin());
    return goes_on;
  };
  Expr goes_on = test();
  for (int trips = 0; known(goes_on) == 1 && trips < kMostTrips; ++trips) {
    state = in.run(operation.regions.at(1), state);
    goes_on = test();
  }
  if (known(goes_on) == 0) return in.give_all(state);
  Junction again(in, operation.results);
  Junction done(in, operation.results);
  again.jump_if(goes_on, state);
  done.jump(state);
  state = in.run(operation.regions.at(1), again.place());
  goes_on = test();
  again.jump_if(goes_on, state);
  done.jump(state);
  in.give_all(done.place());
}

// Whether a side must not run unless it is chosen: it may loop, write, or have sizes of its own.
bool needs_branch(const Importer& in, const Operation& operation) {
  const auto is_dynamic = [&](ValueId id) {
    return std::ranges::count(in.type_of(id).shape, kDynamic) > 0;
  };
  if (operation.name == "scf.for" || operation.name == "scf.while" ||
      operation.find("callee") != nullptr || operation.name.ends_with("global.store") ||
      operation.name.ends_with("global_store") || !operation.successors.empty() ||
      std::ranges::any_of(operation.results, is_dynamic)) {
    return true;
  }
  const auto holds_one = [&](const Block& block) {
    return std::ranges::any_of(block.operations,
                               [&](const Operation& it) { return needs_branch(in, it); });
  };
  return std::ranges::any_of(operation.regions,
                             [&](const Region& it) { return std::ranges::any_of(it, holds_one); });
}

void import_branch(Importer& in, const Operation& operation) {
  Junction then(in, {});
  Junction done(in, operation.results);
  then.jump_if(in.scalar(0), {});
  done.jump(in.run_if(truth(true), operation.regions.at(1)));
  then.place();
  done.jump(in.run_if(truth(true), operation.regions.at(0)));
  in.give_all(done.place());
}

// Where it can, this computes both sides, so that the host need not wait for the condition.
void import_if(Importer& in, const Operation& operation) {
  const Expr condition = in.scalar(0);
  if (const std::optional<int64_t> taken = known(condition)) {
    return in.give_all(in.run_if(truth(true), operation.regions.at(*taken != 0 ? 0 : 1)));
  }
  if (!in.computes_element() && needs_branch(in, operation)) return import_branch(in, operation);
  const Values then = in.run_if(condition, operation.regions.at(0));
  const Values otherwise =
      in.run_if(call("eq", {condition, truth(false)}), operation.regions.at(1));
  for (size_t i = 0; i < operation.results.size(); ++i) {
    const Value& a = then.at(i);
    const Value& b = otherwise.at(i);
    require((a.scalar == nullptr) == (b.scalar == nullptr), "its sides yield different types");
    if (a.scalar != nullptr) {
      in.give(Value{select(condition, a.scalar, b.scalar)}, i);
      continue;
    }
    in.require_shape(a.tensor.shape, b.tensor.shape);
    const Exprs axes = axes_of(a.tensor.shape);
    const Expr chosen = select(condition, a.tensor.at(axes), b.tensor.at(axes));
    in.give(in.compute(a.tensor.node->dtype, a.tensor.shape, chosen), i);
  }
}

void import_complex_constant(Importer& in, const Operation& operation) {
  const auto part = [&](size_t i) {
    return in.constant(*attribute(operation, "value").items.at(i)).scalar;
  };
  require(part(0) != nullptr && part(1) != nullptr, "its parts must be numbers");
  in.give(complex_number(part(0), part(1)));
}

void import_affine(Importer& in, const Operation& operation) {
  const Exprs results = linalg::apply(in, attribute(operation, "map").map, in.scalars(0));
  Expr result = results.at(0);
  for (const Expr it : results) {
    if (it != result)
      result = call(operation.name == "affine.min" ? "minimum" : "maximum", {result, it});
  }
  in.give(result);
}

// The operands are the positions, and then the basis, whose outermost size may be left out.
Shape basis_of(Importer& in, size_t first, size_t rank) {
  Shape basis = in.mixed("static_basis", first);
  if (basis.size() + 1 == rank) basis.insert(basis.begin(), index(0));
  require(basis.size() == rank && rank > 0, "its basis must have a size for each index");
  return basis;
}

void import_linearize(Importer& in, const Operation& operation) {
  Exprs position = in.scalars(0);
  position.resize(position.size() -
                  std::ranges::count(integers(operation, "static_basis"), kNextOperand));
  in.give(flatten(position, basis_of(in, position.size(), position.size())));
}

void import_delinearize(Importer& in, const Operation& operation) {
  const Shape basis = basis_of(in, 1, operation.results.size());
  const Element type(in.result_type());
  Expr rest = in.scalar(0);
  for (size_t d = basis.size() - 1; d > 0; --d) {
    in.require_that(call("lt", {index(0), basis[d]}), "its basis is not positive");
    const Expr outer = scalar_operation("arith.floordivsi", {rest, basis[d]}, type, type);
    in.give(Value{subtract(rest, multiply(outer, basis[d]))}, d);
    rest = outer;
  }
  in.give(rest);
}

}  // namespace

void add_control_rules(Rules& rules) {
  rules["complex.constant"] = import_complex_constant;
  rules["arith.constant"] = rules["flow.tensor.constant"] = [](Importer& in, const Operation& it) {
    in.give(in.constant(attribute(it, "value")));
  };
  for (const auto* name : {"call", "func.call", "util.call"}) {
    rules[name] = [](Importer& in, const Operation& it) {
      in.give_all(in.run(in.symbol(attribute(it, "callee")).regions.at(0), in.operands()));
    };
  }
  for (const auto* name : {"affine.apply", "affine.min", "affine.max"}) rules[name] = import_affine;
  rules["affine.linearize_index"] = import_linearize;
  rules["affine.delinearize_index"] = import_delinearize;
  rules["scf.for"] = import_for;
  rules["scf.while"] = import_while;
  rules["scf.if"] = import_if;
  rules["scf.execute_region"] = [](Importer& in, const Operation& it) {
    in.give_all(in.run(it.regions.at(0), {}));
  };
  rules["cf.assert"] = [](Importer& in, const Operation& it) {
    in.check({in.scalar(0), unescaped(attribute(it, "msg").text)}, in.loops());
  };
}

}  // namespace ocl::mlir::linalg
