#include <algorithm>
#include <cmath>

#include "mlir/linalg/elements.h"
#include "mlir/scalars/arithmetic.h"
#include "mlir/scalars/table.h"

// The operations of scalars/table.h, as a graph's expressions.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;
using X = const Exprs&;

constexpr double kLargestIndex = 0x1p40;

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

// Divisions of indices stay indices where they can. Null if this is none.
Expr index_division(std::string_view function, X x) {
  if (x.size() != 2 || !x[0]->is_index || !x[1]->is_index) return nullptr;
  const bool is_natural = is_never_negative(x[0]) && is_never_negative(x[1]);
  if (function == "quotient" && is_natural) return floor_divide(x[0], x[1]);
  if (function == "rest" && is_natural) return modulo(x[0], x[1]);
  if (function != "quotient_up" && function != "quotient_down") return nullptr;
  const bool goes_up = function == "quotient_up";
  if (!known(x[0]) && known(x[1]) > 0 && x[1]->magnitude <= kLargestIndex) {
    return goes_up ? ceil_divide(x[0], x[1]) : floor_divide(x[0], x[1]);
  }
  if (!x[0]->is_size || !x[1]->is_size) return nullptr;
  const Expr down = floor_divide(x[0], x[1]);
  return goes_up ? select(call("eq", {call("rest", x), index(0)}), down, add(down, index(1)))
                 : down;
}

// As a float, a large exponent would forget whether it is odd.
Expr whole_power(Expr base, Expr exponent) {
  if (known(exponent) == 2) return multiply(base, base);
  const Expr size = call("pow", {call("abs", {base}), cast(exponent, base->dtype)});
  const Expr is_odd = call("ne", {both(exponent, like(exponent, 1)), like(exponent, 0)});
  return select(is_odd, call("copysign", {size, base}), size);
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

// These give an operand, and so need no rounding.
bool is_exact(std::string_view function) {
  return function == "minimumf" || function == "maximumf" || function == "fmin" ||
         function == "fmax";
}

// A form that the host can compute or the graph can simplify, or that suits a narrow integer. Null
// if the kernels' function will do.
Expr special_form(std::string_view function, X x, const Element& type) {
  if (!type.format && (function == "add" || function == "subtract" || function == "multiply"))
    return wrapping(function, x);
  if (function == "pow" && x[1]->op == Op::Constant && x[1]->value().equals(2))
    return multiply(x[0], x[0]);
  if (function == "wrapping_abs" && x[0]->is_size)
    return select(call("lt", {x[0], index(0)}), subtract(index(0), x[0]), x[0]);
  if (function == "leading_zeros" || function == "trailing_zeros" || function == "count_ones") {
    const Expr zeros = call(function, {x[0]->is_index ? bitcast(x[0], DType::U64) : x[0]});
    if (type.width >= 8 || function == "count_ones") return zeros;
    return function == "leading_zeros" ? subtract(zeros, like(zeros, 8 - type.width))
                                       : call("minimum", {zeros, like(zeros, type.width)});
  }
  return index_division(function, x);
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
  const auto takes = [&](size_t arity) {
    require(x.size() == arity, "it takes {} operands", arity);
  };
  if (name == "arith.fptosi" || name == "arith.fptoui")
    return takes(1), convert(x[0], operand, result, name == "arith.fptoui");
  if (name == "arith.bitcast") return takes(1), reinterpret(x[0], operand, result);
  if (name == "arith.select") return takes(3), select(x[0], x[1], x[2]);
  if (name.starts_with("complex.")) return complex_operation(name.substr(name.find('.') + 1), x);
  // As linalg's named operations ask for them.
  if (operand.is_complex &&
      (name == "arith.addi" || name == "arith.subi" || name == "arith.muli")) {
    return complex_operation(name.substr(name.find('.') + 1, 3), x);
  }
  if (name == "math.fpowi") {
    takes(2);
    return result.hold(whole_power(result.as_float(x[0]), operand.as_signed(x[1])));
  }
  const ScalarOperation* row = find_scalar_operation(name);
  if (row == nullptr) return nullptr;
  takes(row->arity);
  if (row->function.empty()) {
    if (rounding != Rounding::NearestEven) return result.hold(operand.as_float(x[0]), rounding);
    return convert(x[0], operand, result, row->reads == Reads::Unsigned);
  }
  const Exprs numbers = read(row->reads, x, operand);
  if (const Expr special = special_form(row->function, numbers, operand))
    return result.hold(special);
  if (row->changes_sign() && result.width >= 32) return with_new_sign(row->function, numbers);
  const Expr number =
      call(name == "math.fma" && result.width < 32 ? "fma_to_odd" : row->function, numbers);
  return (row->changes_sign() || is_exact(row->function)) && !result.is_small_float()
             ? number
             : result.hold(number);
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
