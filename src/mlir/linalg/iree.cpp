#include "mlir/linalg/importer.h"
#include "mlir/text/constants.h"

// IREE's dispatches, barriers, fences and expectations.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

constexpr double kDefaultTolerance = 1e-4;

// The function takes a binding for each operand, and then for each result that is tied to none.
void import_dispatch(Importer& in, const Operation& operation) {
  const Region& body = in.symbol(attribute(operation, "callee")).regions.at(0);
  Values arguments = in.operands();
  size_t next = integer(operation, "arguments");
  arguments.resize(next);
  std::vector<int64_t> bindings = integers(operation, "tied_operands");
  for (size_t r = 0; r < bindings.size(); ++r) {
    if (bindings[r] >= 0) continue;
    const Element type(in.result_type(r));
    bindings[r] = std::ssize(arguments);
    arguments.push_back(
        {.tensor = in.compute(type.stored, in.shape_from(in.result_type(r), next), type.zero())});
  }
  in.begin_dispatch();
  in.run(body, arguments);
  Values results;
  for (const int64_t it : bindings) results.push_back(in.value(body[0].arguments.at(it)));
  in.give_all(results);
}

Value hidden(Importer& in, const Value& value) {
  if (value.scalar != nullptr) return value;
  const Tensor& source = value.tensor;
  const Tensor copy =
      in.compute(source.node->dtype, source.shape, source.at(axes_of(source.shape)));
  copy.node->is_opaque = true;
  return {.tensor = copy};
}

void import_expectation(Importer& in, const Operation& operation) {
  const Tensor given = in.tensor(0);
  const Attribute* written = operation.find("value");
  const Tensor wanted = written != nullptr ? in.constant(*written).tensor : in.tensor(1);
  require(wanted.node != nullptr, "it must compare tensors");
  in.require_shape(given.shape, wanted.shape);
  const Element type(in.operand_type(0));
  Expr a = given.at(axes_of(given.shape));
  Expr b = wanted.at(axes_of(given.shape));
  if (type.format) {
    a = type.as_float(a);
    b = type.as_float(b);
  }
  Expr holds = call("eq", {a, b});
  if (operation.name.starts_with("check.expect_almost")) {
    const auto tolerance = [&](std::string_view key, double otherwise) {
      const Attribute* it = operation.find(key);
      return literal(a->dtype, it != nullptr ? float_literal(it->text).value_or(0) : otherwise);
    };
    require(type.format.has_value(), "it must compare floats");
    const Expr limit =
        add(tolerance("atol", kDefaultTolerance), multiply(tolerance("rtol", 0), call("abs", {b})));
    holds = call("or", {holds, call("lt", {call("abs", {subtract(a, b)}), limit})});
    holds = call("or", {holds, both(call("isnan", {a}), call("isnan", {b}))});
  }
  in.check({holds, "the values are as expected"}, given.shape);
}

}  // namespace

void add_iree_rules(Rules& rules) {
  rules["flow.dispatch"] = import_dispatch;
  rules["util.unfoldable_constant"] =
      rules["flow.tensor.dynamic_constant"] = [](Importer& in, const Operation& it) {
        in.give(hidden(in, in.constant(attribute(it, "value"))));
      };
  rules["util.optimization_barrier"] = [](Importer& in, const Operation& /*operation*/) {
    Values values = in.operands();
    for (Value& it : values) it = hidden(in, it);
    in.give_all(values);
  };
  rules["check.expect_true"] = rules["check.expect_false"] = [](Importer& in, const Operation& it) {
    const Expr holds =
        call("eq", {cast(in.scalar(0), DType::Bool), truth(it.name.ends_with("true"))});
    in.check({holds, "the value is as expected"}, in.loops());
  };
  for (const auto* name : {"util.null", "hal.devices.get", "hal.fence.create", "hal.fence.join"}) {
    rules[name] = [](Importer& in, const Operation& /*operation*/) {
      require<Unsupported>(is_handle(in.result_type()), "it must give a fence or a device");
      in.give(truth(true));
    };
  }
  rules["hal.fence.signal"] = [](Importer& /*in*/, const Operation& /*operation*/) {};
  rules["hal.fence.await"] = [](Importer& in, const Operation& /*operation*/) {
    in.give(literal(DType::I32, 0));
  };
  rules["hal.tensor.barrier"] = [](Importer& in, const Operation& it) {
    for (size_t i = 0; i < it.results.size(); ++i) in.give(in.operand(i), i);
  };
  for (const auto* name : {"check.expect_eq", "check.expect_eq_const", "check.expect_almost_eq",
                           "check.expect_almost_eq_const"}) {
    rules[name] = import_expectation;
  }
}

}  // namespace ocl::mlir::linalg
