#include "mlir/linalg/importer.h"

// Constants, calls, structured control flow and assertions.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

constexpr int kMostTrips = 1024;

void require_trip(int trips) {
  require<Unsupported>(trips < kMostTrips, "loops are unrolled, and so limited to {} steps",
                       kMostTrips);
}

bool holds_now(Expr condition) {
  require<Unsupported>(condition != nullptr && known(condition),
                       "loops are unrolled, so their steps cannot depend on data or dynamic sizes");
  return known(condition) == 1;
}

void import_for(Importer& in, const Operation& operation) {
  require<Unsupported>(operation.find("unsignedCmp") == nullptr, "its bounds must be signed");
  Values state = in.operands(3);
  Expr position = in.scalar(0);
  for (int trips = 0; holds_now(call("lt", {position, in.scalar(1)})); ++trips) {
    require_trip(trips);
    state.insert(state.begin(), {position});
    state = in.run(operation.regions.at(0), state);
    position = add(position, in.scalar(2));
  }
  in.give_all(state);
}

void import_while(Importer& in, const Operation& operation) {
  Values state = in.operands();
  for (int trips = 0;; ++trips) {
    require_trip(trips);
    state = in.run(operation.regions.at(0), state);
    const bool goes_on = holds_now(state.at(0).scalar);
    state.erase(state.begin());
    if (!goes_on) return in.give_all(state);
    state = in.run(operation.regions.at(1), state);
  }
}

// Both sides are computed. Neither can trap.
void import_if(Importer& in, const Operation& operation) {
  const Expr condition = in.scalar(0);
  if (const std::optional<int64_t> taken = known(condition)) {
    return in.give_all(in.run_if(truth(true), operation.regions.at(*taken != 0 ? 0 : 1)));
  }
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

void import_global(Importer& in, const Operation& operation) {
  const Operation& global = in.symbol(attribute(operation, "global"));
  const Attribute* value = global.find(global.find("value") != nullptr ? "value" : "initial_value");
  require<Unsupported>(value != nullptr && value->kind != Attribute::Kind::Other,
                       "the global's value must be in the file");
  in.give(in.constant(*value));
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

}  // namespace

void add_control_rules(Rules& rules) {
  rules["arith.constant"] = [](Importer& in, const Operation& it) {
    in.give(in.constant(attribute(it, "value")));
  };
  for (const auto* name : {"call", "func.call", "util.call"}) {
    rules[name] = [](Importer& in, const Operation& it) {
      in.give_all(in.run(in.symbol(attribute(it, "callee")).regions.at(0), in.operands()));
    };
  }
  for (const auto* name :
       {"ml_program.global_load", "ml_program.global_load_const", "util.global.load"}) {
    rules[name] = import_global;
  }
  for (const auto* name : {"affine.apply", "affine.min", "affine.max"}) rules[name] = import_affine;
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
