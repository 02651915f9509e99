#include "graph/aten/importer.h"
#include "graph/module/host_array.h"
#include "support/interned.h"
#include "support/text.h"

// Operators whose result follows from their operands' elements at one position, and factories.
namespace ocl::graph::aten {
namespace {

// In the type that the result is computed in.
Expr operand(Importer& in, std::string_view name = "self") {
  return held_as(in.element(name, in.shape()), compute_type(in.dtype()));
}

Expr number_like(Expr x, int64_t value) { return literal(x->dtype, value); }

// On truths, sums and maxima are `or`, and products and minima `and`.
Expr merged(std::string_view function, Expr a, Expr b) {
  if (a->dtype == DType::Bool) function = function == "add" || function == "maximum" ? "or" : "and";
  return call(function, {a, b});
}

Expr scaled_other(Importer& in) {
  const Expr alpha = operand(in, "alpha");
  const Expr other = operand(in, "other");
  return alpha == number_like(alpha, 1) ? other : merged("multiply", alpha, other);
}

// The kernels' own integer divisions report a zero, and so could not follow a reduction.
Expr division(Importer& in, bool rounds_down, bool gives_rest) {
  const Expr a = operand(in);
  const Expr b = operand(in, "other");
  if (is_float(a->dtype)) {
    if (gives_rest) return call(rounds_down ? "remainder" : "fmod", {a, b});
    return call(rounds_down ? "floor_divide" : "trunc_divide", {a, b});
  }
  in.check_divisor(b, in.shape());
  const Expr zero = number_like(a, 0);
  const Expr rest = call("rest", {a, b});
  const Expr truncated = gives_rest ? rest : call("quotient", {a, b});
  if (!rounds_down) return truncated;
  const Expr signs_differ = call("ne", {call("lt", {rest, zero}), call("lt", {b, zero})});
  return select(both(call("ne", {rest, zero}), signs_differ),
                gives_rest ? add(rest, b) : subtract(truncated, number_like(a, 1)), truncated);
}

Expr quotient_of(Importer& in) {
  if (!in.has("rounding_mode")) return call("divide", {operand(in), operand(in, "other")});
  return division(in, in.argument("rounding_mode").text == "floor", false);
}

Expr power_of(Importer& in) {
  const Expr x = operand(in);
  const Expr exponent = operand(in, "exponent");
  if (in.argument("exponent").scalar != nullptr && exponent->op == Op::Constant) {
    const double value = exponent->value().as_double();
    if (value == 1) return x;
    if (value == 2) return multiply(x, x);
    if (value == 3) return multiply(multiply(x, x), x);
    if (value == 0.5 || value == -0.5) return call(value > 0 ? "sqrt" : "rsqrt", {x});
  }
  return call("pow", {x, exponent});
}

Expr clamped_value(Importer& in) {
  Expr x = operand(in);
  if (in.has("min")) x = merged("maximum", x, operand(in, "min"));
  return in.has("max") ? merged("minimum", x, operand(in, "max")) : x;
}

Expr counted(Importer& in) {
  const DType dtype = is_float(in.dtype()) ? compute_type(in.dtype()) : DType::I64;
  const Expr position = axis(0, in.shape().at(0));
  const Expr start = in.argument("start").scalar;
  const Expr step = in.argument("step").scalar;
  if (start->is_index && step->is_index) return add(start, multiply(position, step));
  return add(held_as(start, dtype), multiply(cast(position, dtype), held_as(step, dtype)));
}

void add_element(Rules& rules, std::string_view names, const std::function<Expr(Importer&)>& body) {
  rules.add(names, [body](Importer& in) { return in.result(body(in)); });
}

// Each of PyTorch's names is followed by the kernels' own, if that is another.
void add_functions(Rules& rules, std::string_view list, std::string_view overloads,
                   bool is_binary) {
  for (const std::string& entry : split(list, ' ')) {
    const std::vector<std::string> names = split(entry, ':');
    const std::string_view function = intern(names.back());
    for (const std::string& overload : split(overloads, ' ')) {
      add_element(rules, text("{}.{}", names[0], overload), [=](Importer& in) {
        return call(function,
                    is_binary ? Exprs{operand(in), operand(in, "other")} : Exprs{operand(in)});
      });
    }
  }
}

// PyTorch says which type they compare in.
void add_comparisons(Rules& rules) {
  for (const std::string name : {"eq", "ne", "lt", "le", "gt", "ge"}) {
    add_element(rules, text("{0}.Tensor {0}.Scalar", name), [name](Importer& in) {
      const DType common = parse_element(in.argument("common").text);
      Exprs x;
      for (const auto* it : {"self", "other"}) {
        x.push_back(
            held_as(in.element(it, in.shape()), common == DType::Bool ? DType::U8 : common));
      }
      if (name[0] != 'g') return call(intern(name), x);
      return call(name == "gt" ? "lt" : "le", {x[1], x[0]});
    });
  }
  for (const std::string_view test : {"isnan", "isinf"}) {
    add_element(rules, text("{}.default", test), [test](Importer& in) {
      const Expr x = in.element("self", in.shape());
      return is_float(x->dtype) ? call(test, {x}) : truth(false);
    });
  }
}

}  // namespace

void add_pointwise_rules(Rules& rules) {
  add_functions(rules,
                "abs acos acosh asin asinh atan atanh ceil cos cosh digamma erf erfc erfinv exp "
                "exp2 expm1 floor lgamma log log10 log1p log2 neg:negate relu round rsqrt sigmoid "
                "sign sin sinh sqrt tan tanh trunc bitwise_not:not logical_not:not",
                "default", false);
  add_functions(rules, "atan2 hypot fmax fmin logical_and:and logical_or:or logical_xor:xor",
                "default", true);
  add_functions(rules,
                "bitwise_and:and bitwise_or:or bitwise_xor:xor copysign __lshift__:shift_left "
                "__rshift__:shift_right",
                "Tensor Scalar", true);
  add_functions(rules, "bitwise_left_shift:shift_left bitwise_right_shift:shift_right",
                "Tensor Tensor_Scalar", true);
  add_comparisons(rules);

  const auto add = [&](std::string_view names, Expr (*body)(Importer&)) {
    add_element(rules, names, body);
  };
  add("add.Tensor add.Scalar",
      [](Importer& in) { return merged("add", operand(in), scaled_other(in)); });
  add("sub.Tensor sub.Scalar",
      [](Importer& in) { return subtract(operand(in), scaled_other(in)); });
  add("mul.Tensor mul.Scalar",
      [](Importer& in) { return merged("multiply", operand(in), operand(in, "other")); });
  add("maximum.default",
      [](Importer& in) { return merged("maximum", operand(in), operand(in, "other")); });
  add("minimum.default",
      [](Importer& in) { return merged("minimum", operand(in), operand(in, "other")); });
  add("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode", quotient_of);
  add("remainder.Tensor remainder.Scalar", [](Importer& in) { return division(in, true, true); });
  add("fmod.Tensor fmod.Scalar", [](Importer& in) { return division(in, false, true); });
  add("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar", power_of);
  add("clamp.default clamp.Tensor", clamped_value);
  add("reciprocal.default",
      [](Importer& in) { return call("divide", {number_like(operand(in), 1), operand(in)}); });
  add("where.self", [](Importer& in) {
    return select(cast(in.element("condition", in.shape()), DType::Bool), operand(in),
                  operand(in, "other"));
  });

  add("copy.default", [](Importer& in) { return in.element("src", in.shape()); });
  add("full.default full_like.default", [](Importer& in) { return operand(in, "fill_value"); });
  add("fill.Scalar fill.Tensor", [](Importer& in) { return operand(in, "value"); });
  add("scalar_tensor.default", [](Importer& in) { return operand(in, "s"); });
  add("empty.memory_format empty_like.default empty_strided.default empty_permuted.default",
      [](Importer& /*in*/) { return index(0); });
  add("arange.start_step", counted);
  rules.add("_to_copy.default", [](Importer& in) {
    return in.tensor().node->dtype == in.dtype() ? in.tensor() : in.result(operand(in));
  });
  rules.add_several("_assert_async.default _assert_async.msg", [](Importer& in) {
    in.check(cast(in.element("self", in.tensor().shape), DType::Bool), in.tensor().shape,
             in.has("assert_msg") ? in.argument("assert_msg").text : "a value is not zero");
    return Tensors();
  });
}

}  // namespace ocl::graph::aten
