#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "mlir/linalg/elements.h"
#include "mlir/scalars/arithmetic.h"

// Each operation is a function of the fused kernels, on operands that are read in some way.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;
using X = const Exprs&;

constexpr double kLargestIndex = 0x1p40;

enum class Reads : uint8_t { Floats, Signed, Unsigned, Bits };

struct Row {
  size_t arity;
  Reads reads;
  std::string_view function;
  Expr (*compose)(X) = nullptr;
};

Expr like(Expr x, double value) {
  if (x->is_index) return index(static_cast<int64_t>(value));
  return is_float(x->dtype) ? literal(x->dtype, value)
                            : literal(x->dtype, static_cast<int64_t>(value));
}

// Indices are simplified as if they never wrapped, but a hash of a position does.
Expr wrapping(std::string_view function, X x) {
  const Expr result = call(function, x);
  if (!result->is_index || result->is_size) return result;
  const double a = x[0]->magnitude;
  const double b = x[1]->magnitude;
  if ((function == "multiply" ? a * b : a + b) <= kLargestIndex) return result;
  return call(function, {cast(x[0], DType::I64), x[1]});
}

bool divides_indices(X x) {
  return x[0]->is_index && x[1]->is_index && is_never_negative(x[0]) && is_never_negative(x[1]);
}
Expr quotient(X x) { return divides_indices(x) ? floor_divide(x[0], x[1]) : call("quotient", x); }
Expr rest(X x) { return divides_indices(x) ? modulo(x[0], x[1]) : call("rest", x); }

Expr quotient_towards(X x, bool goes_up) {
  if (x[0]->is_index && !known(x[0]) && known(x[1]) > 0 && x[1]->magnitude <= kLargestIndex &&
      x[1]->is_index) {
    return goes_up ? ceil_divide(x[0], x[1]) : floor_divide(x[0], x[1]);
  }
  const auto is_negative = [](Expr it) { return call("lt", {it, like(it, 0)}); };
  const Expr whole = quotient(x);
  const Expr left = rest(x);
  const Expr is_on_that_side = call(goes_up ? "eq" : "ne", {is_negative(x[0]), is_negative(x[1])});
  return select(both(call("ne", {left, like(left, 0)}), is_on_that_side),
                call(goes_up ? "add" : "subtract", {whole, like(whole, 1)}), whole);
}

// As a float, a large exponent would forget whether it is odd.
Expr whole_power(Expr base, Expr exponent) {
  if (known(exponent) == 2) return multiply(base, base);
  const Expr size = call("pow", {call("abs", {base}), cast(exponent, base->dtype)});
  const Expr is_odd = call("ne", {both(exponent, like(exponent, 1)), like(exponent, 0)});
  return select(is_odd, call("copysign", {size, base}), size);
}

Expr power(X x) {
  const bool squares = x[1]->op == Op::Constant && x[1]->value().equals(2);
  return squares ? multiply(x[0], x[0]) : call("pow", x);
}

// The lowest integer is its own negation, which a driver may take to be positive.
Expr integer_size(X x) {
  return select(call("lt", {x[0], like(x[0], 0)}), subtract(like(x[0], 0), x[0]), x[0]);
}

bool changes_sign(std::string_view function) {
  return function == "negate" || function == "abs" || function == "copysign";
}

// Only the sign of a NaN may change, and a GPU's own negation may give any NaN.
Expr with_new_sign(std::string_view function, X x) {
  const DType word = ir::unsigned_of_size(byte_size(x[0]->dtype));
  const uint64_t sign = uint64_t{1} << (8 * byte_size(word) - 1);
  Expr bits = bitcast(x[0], word);
  bits = function == "negate" ? call("xor", {bits, literal(word, sign)})
                              : both(bits, literal(word, sign - 1));
  if (function == "copysign")
    bits = call("or", {bits, both(bitcast(x[1], word), literal(word, sign))});
  return bitcast(bits, x[0]->dtype);
}

// These give an operand, or its negation, and so need no rounding.
bool is_exact(std::string_view function) {
  return changes_sign(function) || function == "minimumf" || function == "maximumf" ||
         function == "fmin" || function == "fmax";
}

Expr is_finite(X x) {
  return call("eq", {call("or", {call("isnan", x), call("isinf", x)}), truth(false)});
}

const std::unordered_map<std::string_view, Row>& rows() {
  using enum Reads;
#define SAME(name)                      \
  {                                     \
    "math." #name, { 1, Floats, #name } \
  }
  // clang-format off
  static const std::unordered_map<std::string_view, Row> table = {
      {"arith.addi", {2, Signed, "", [](X x) { return wrapping("add", x); }}},
      {"arith.subi", {2, Signed, "", [](X x) { return wrapping("subtract", x); }}},
      {"arith.muli", {2, Signed, "", [](X x) { return wrapping("multiply", x); }}},
      {"arith.andi", {2, Bits, "and"}},
      {"arith.ori", {2, Bits, "or"}},               {"arith.xori", {2, Bits, "xor"}},
      {"arith.divsi", {2, Signed, "", quotient}},   {"arith.divui", {2, Unsigned, "", quotient}},
      {"arith.remsi", {2, Signed, "", rest}},       {"arith.remui", {2, Unsigned, "", rest}},
      {"arith.minsi", {2, Signed, "minimum"}},      {"arith.minui", {2, Unsigned, "minimum"}},
      {"arith.maxsi", {2, Signed, "maximum"}},      {"arith.maxui", {2, Unsigned, "maximum"}},
      {"arith.shli", {2, Unsigned, "shift_left"}},  {"arith.shrui", {2, Unsigned, "shift_right"}},
      {"arith.shrsi", {2, Signed, "shift_right"}},  {"math.absi", {1, Signed, "", integer_size}},
      {"arith.addf", {2, Floats, "add"}},           {"arith.subf", {2, Floats, "subtract"}},
      {"arith.mulf", {2, Floats, "multiply"}},      {"arith.divf", {2, Floats, "divide"}},
      {"arith.remf", {2, Floats, "fmod"}},          {"arith.negf", {1, Floats, "negate"}},
      {"arith.minimumf", {2, Floats, "minimumf"}},  {"arith.maximumf", {2, Floats, "maximumf"}},
      {"arith.minf", {2, Floats, "minimumf"}},      {"arith.maxf", {2, Floats, "maximumf"}},
      {"arith.minnumf", {2, Floats, "fmin"}},       {"arith.maxnumf", {2, Floats, "fmax"}},
      {"math.absf", {1, Floats, "abs"}},            {"math.roundeven", {1, Floats, "round"}},
      {"math.atan2", {2, Floats, "atan2"}},         {"math.copysign", {2, Floats, "copysign"}},
      {"math.powf", {2, Floats, "", power}},        {"math.ipowi", {2, Signed, "pow"}},
      {"math.fma", {3, Floats, "fma"}},             {"math.isfinite", {1, Floats, "", is_finite}},
      {"math.round", {1, Floats, "round_half_away"}},
      {"arith.ceildivsi", {2, Signed, "", [](X x) { return quotient_towards(x, true); }}},
      {"arith.ceildivui", {2, Unsigned, "", [](X x) { return quotient_towards(x, true); }}},
      {"arith.floordivsi", {2, Signed, "", [](X x) { return quotient_towards(x, false); }}},
      SAME(acos), SAME(acosh), SAME(asin), SAME(asinh), SAME(atan), SAME(atanh), SAME(ceil),
      SAME(cos), SAME(cosh), SAME(erf), SAME(erfc), SAME(exp), SAME(exp2), SAME(expm1), SAME(floor),
      SAME(log), SAME(log10), SAME(log1p), SAME(log2), SAME(rsqrt), SAME(sin), SAME(sinh),
      SAME(sqrt), SAME(tan), SAME(tanh), SAME(trunc), SAME(isnan), SAME(isinf), SAME(cbrt)};
  // clang-format on
#undef SAME
  return table;
}

Exprs read(Reads reads, Exprs x, const Element& type) {
  for (Expr& it : x) {
    if (reads == Reads::Floats) it = type.as_float(it);
    if (reads == Reads::Signed) it = type.as_signed(it);
    if (reads == Reads::Unsigned) it = type.as_unsigned(it);
  }
  // Either all unsigned operands stay indices, or none.
  if (reads == Reads::Unsigned && type.width == 64 &&
      !std::ranges::all_of(x, &Expression::is_index)) {
    for (Expr& it : x) it = bitcast(it, DType::U64);
  }
  return x;
}

Expr reinterpret(Expr x, const Element& from, const Element& to) {
  require(from.width == to.width, "its types differ in width");
  if (from.stored == to.stored) return x;
  return cast(bitcast(cast(x, from.stored), to.stored), compute_type(to.stored));
}

// torch-mlir compares float32 with a Python number in float64, which many devices lack.
Exprs narrowed(const Exprs& x) {
  Exprs narrow;
  for (const Expr it : x) {
    if (it->op == Op::Cast && it->dtype == DType::F64 && it->operands[0]->dtype == DType::F32) {
      narrow.push_back(it->operands[0]);
    } else if (it->op == Op::Constant && cast(cast(it, DType::F32), DType::F64) == it) {
      narrow.push_back(cast(it, DType::F32));
    } else {
      return x;
    }
  }
  return narrow;
}

Expr relate(std::string_view relation, Expr a, Expr b) {
  if (relation[0] == 'g') std::swap(a, b);
  if (relation == "eq" || relation == "ne") return call(relation == "eq" ? "eq" : "ne", {a, b});
  return call(relation[1] == 't' ? "lt" : "le", {a, b});
}

}  // namespace

Expr scalar_operation(std::string_view name, const Exprs& x, const Element& operand,
                      const Element& result, Rounding rounding) {
  static const std::unordered_map<std::string_view, bool> kIsUnsignedConversion = {
      {"arith.extsi", false},      {"arith.extui", true},       {"arith.trunci", false},
      {"arith.extf", false},       {"arith.truncf", false},     {"arith.sitofp", false},
      {"arith.uitofp", true},      {"arith.fptosi", false},     {"arith.fptoui", true},
      {"arith.index_cast", false}, {"arith.index_castui", true}};
  const auto takes = [&](size_t arity) {
    require(x.size() == arity, "it takes {} operands", arity);
  };
  if (const auto found = kIsUnsignedConversion.find(name); found != kIsUnsignedConversion.end()) {
    takes(1);
    if (rounding != Rounding::NearestEven) return result.hold(operand.as_float(x[0]), rounding);
    return convert(x[0], operand, result, found->second);
  }
  if (name == "arith.bitcast") return takes(1), reinterpret(x[0], operand, result);
  if (name == "arith.select") return takes(3), select(x[0], x[1], x[2]);
  if (name == "math.fpowi") {
    takes(2);
    return result.hold(whole_power(result.as_float(x[0]), operand.as_signed(x[1])));
  }
  const auto found = rows().find(name);
  if (found == rows().end()) return nullptr;
  const Row& row = found->second;
  takes(row.arity);
  const Exprs numbers = read(row.reads, x, operand);
  if (row.compose != nullptr) return result.hold(row.compose(numbers));
  if (changes_sign(row.function) && result.width >= 32) return with_new_sign(row.function, numbers);
  const Expr number =
      call(name == "math.fma" && result.width < 32 ? "fma_to_odd" : row.function, numbers);
  return is_exact(row.function) && !result.is_small_float() ? number : result.hold(number);
}

Expr comparison(const Operation& operation, Expr a, Expr b, const Element& operand) {
  if (operation.name == "arith.cmpi") {
    const std::string_view predicate = integer_predicate(operation);
    const Reads ordered = predicate[0] == 's' ? Reads::Signed : Reads::Unsigned;
    const Exprs x = read(predicate.size() == 2 ? Reads::Bits : ordered, {a, b}, operand);
    return relate(predicate.substr(predicate.size() - 2), x[0], x[1]);
  }
  const std::string_view predicate = float_predicate(operation);
  if (predicate == "true" || predicate == "false") return truth(predicate == "true");
  const Exprs x = narrowed(read(Reads::Floats, {a, b}, operand));
  const Expr is_unordered = call("or", {call("isnan", {x[0]}), call("isnan", {x[1]})});
  const Expr is_ordered = call("eq", {is_unordered, truth(false)});
  if (predicate == "uno" || predicate == "ord")
    return predicate == "uno" ? is_unordered : is_ordered;
  const Expr holds = relate(predicate.substr(1), x[0], x[1]);
  return predicate[0] == 'u' ? call("or", {holds, is_unordered})
                             : (predicate == "one" ? both(holds, is_ordered) : holds);
}

}  // namespace ocl::mlir::linalg
