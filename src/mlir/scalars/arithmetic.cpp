#include "mlir/scalars/arithmetic.h"

#include <algorithm>
#include <unordered_map>

#include "ir/c_math.h"
#include "ir/math.h"
#include "ir/small_floats.h"
#include "mlir/text/float_format.h"

namespace ocl::mlir {
namespace {

using namespace ir;
using X = const Values&;

enum class Reads : uint8_t { Floats, StoredFloats, Signed, Unsigned, AsGiven };

// The result is cast to the operation's type, which is all that a conversion needs.
struct Row {
  size_t arity;
  Reads reads;
  Value (*compute)(X);
};

Value quotient(X x) { return math::quotient(x[0], x[1]); }
Value rest(X x) { return math::rest(x[0], x[1]); }
Value is_inexact_with_sign(X x, bool negative) {
  const Value differ = ne(x[0] < 0, x[1] < 0);
  return cast_like(ne(rest(x), 0) & (negative ? differ : ~differ), x[0]);
}
Value quotient_up(X x) { return quotient(x) + is_inexact_with_sign(x, false); }
Value quotient_down(X x) { return quotient(x) - is_inexact_with_sign(x, true); }
Value first(X x) { return x[0]; }

template <Op kOp>
Value operation(X x) {
  return x.size() == 1 ? apply(kOp, {x[0]}) : apply(kOp, {x[0], x[1]});
}
// Only the sign of a NaN may change, and a GPU's own negation may give any NaN.
template <Op kOp>
Value with_new_sign(X x) {
  const uint64_t sign = uint64_t{1} << (8 * byte_size(x[0].dtype()) - 1);
  Value bits = as_unsigned(x[0]);
  bits = kOp == Op::Neg ? bits ^ sign : bits & (sign - 1);
  return bitcast(kOp == Op::Copysign ? bits | (as_unsigned(x.back()) & sign) : bits, x[0].dtype());
}
Value fused_multiply_add(X x) {
  if (!is_narrow_float(x[0].dtype())) return mul_add(x[0], x[1], x[2]);
  return ieee::fma_to_odd(widen(x[0]), widen(x[1]), widen(x[2]));
}
template <Value (*kFunction)(Value)>
Value unary(X x) {
  return kFunction(x[0]);
}
template <Value (*kFunction)(Value, Value)>
Value binary(X x) {
  return kFunction(x[0], x[1]);
}

const std::unordered_map<std::string_view, Row>& rows() {
  using enum Reads;
  static const std::unordered_map<std::string_view, Row> table = {
      {"arith.addi", {2, Unsigned, operation<Op::Add>}},
      {"arith.subi", {2, Unsigned, operation<Op::Sub>}},
      {"arith.muli", {2, Unsigned, operation<Op::Mul>}},
      {"arith.divsi", {2, Signed, quotient}},
      {"arith.divui", {2, Unsigned, quotient}},
      {"arith.remsi", {2, Signed, rest}},
      {"arith.remui", {2, Unsigned, rest}},
      {"arith.ceildivsi", {2, Signed, quotient_up}},
      {"arith.ceildivui", {2, Unsigned, quotient_up}},
      {"arith.floordivsi", {2, Signed, quotient_down}},
      {"arith.andi", {2, AsGiven, operation<Op::And>}},
      {"arith.ori", {2, AsGiven, operation<Op::Or>}},
      {"arith.xori", {2, AsGiven, operation<Op::Xor>}},
      {"arith.shli", {2, Unsigned, binary<math::shift_left>}},
      {"arith.shrsi", {2, Signed, binary<math::shift_right>}},
      {"arith.shrui", {2, Unsigned, binary<math::shift_right>}},
      {"arith.minsi", {2, Signed, operation<Op::Min>}},
      {"arith.minui", {2, Unsigned, operation<Op::Min>}},
      {"arith.maxsi", {2, Signed, operation<Op::Max>}},
      {"arith.maxui", {2, Unsigned, operation<Op::Max>}},
      {"arith.mului_extended", {2, Unsigned, operation<Op::MulHigh>}},
      {"arith.mulsi_extended", {2, Signed, operation<Op::MulHigh>}},
      {"arith.addf", {2, Floats, operation<Op::Add>}},
      {"arith.subf", {2, Floats, operation<Op::Sub>}},
      {"arith.mulf", {2, Floats, operation<Op::Mul>}},
      {"arith.divf", {2, Floats, operation<Op::Div>}},
      {"arith.remf", {2, Floats, operation<Op::Rem>}},
      {"arith.negf", {1, StoredFloats, with_new_sign<Op::Neg>}},
      {"arith.minimumf", {2, Floats, binary<ieee::minimum>}},
      {"arith.maximumf", {2, Floats, binary<ieee::maximum>}},
      {"arith.minf", {2, Floats, binary<ieee::minimum>}},
      {"arith.maxf", {2, Floats, binary<ieee::maximum>}},
      {"arith.minnumf", {2, Floats, operation<Op::Min>}},
      {"arith.maxnumf", {2, Floats, operation<Op::Max>}},
      {"arith.extsi", {1, Signed, first}},
      {"arith.extui", {1, Unsigned, first}},
      {"arith.trunci", {1, Unsigned, first}},
      {"arith.index_cast", {1, Signed, first}},
      {"arith.index_castui", {1, Unsigned, first}},
      {"arith.sitofp", {1, Signed, first}},
      {"arith.uitofp", {1, Unsigned, first}},
      {"arith.extf", {1, Floats, first}},
      {"arith.truncf", {1, Floats, first}},
      {"arith.select", {3, AsGiven, [](X x) { return select(x[0], x[1], x[2]); }}},
#define OCL_ROW(op, name) {"math." #name, {1, Floats, operation<Op::op>}},
      OCL_IR_UNARY_FUNCTIONS(OCL_ROW)
#undef OCL_ROW
      // The others.
      {"math.absf", {1, StoredFloats, with_new_sign<Op::Fabs>}},
      {"math.absi",
       {1, Signed, [](X x) { return select(x[0] < 0, as_signed(-as_unsigned(x[0])), x[0]); }}},
      {"math.atan2", {2, Floats, operation<Op::Atan2>}},
      {"math.copysign", {2, StoredFloats, with_new_sign<Op::Copysign>}},
      {"math.powf", {2, Floats, operation<Op::Pow>}},
      {"math.fpowi",
       {2, AsGiven, [](X x) { return math::whole_power(widen(x[0]), as_signed(x[1])); }}},
      {"math.ipowi", {2, Signed, binary<math::power>}},
      {"math.fma", {3, StoredFloats, fused_multiply_add}},
      {"math.roundeven", {1, Floats, operation<Op::Rint>}},
      {"math.round", {1, Floats, unary<math::round_half_away>}},
      {"math.cbrt", {1, Floats, unary<math::cube_root>}},
      {"math.ctlz", {1, Unsigned, unary<math::leading_zeros>}},
      {"math.cttz", {1, Unsigned, unary<math::trailing_zeros>}},
      {"math.ctpop", {1, Unsigned, unary<math::count_ones>}},
      {"math.isnan", {1, Floats, unary<math::is_nan>}},
      {"math.isinf", {1, Floats, unary<math::is_inf>}},
      {"math.isfinite", {1, Floats, unary<math::is_finite>}},
  };
  return table;
}

Value read_as(Reads reads, Value x) {
  if (reads == Reads::AsGiven) return x;
  require(is_float(x.dtype()) == (reads <= Reads::StoredFloats), "an operand cannot be of type {}",
          name_of(x.dtype()));
  if (is_float(x.dtype())) return reads == Reads::Floats ? widen(x) : x;
  return reads == Reads::Signed ? as_signed(x) : as_unsigned(x);
}

Value convert(Value x, DType result) {
  if (is_float(result)) return to_float(x, result);
  if (result == DType::Bool && is_integer(x.dtype())) return ne(x & 1, 0);
  const bool keeps_bits =
      is_integer(x.dtype()) && is_integer(result) && byte_size(x.dtype()) == byte_size(result);
  return keeps_bits ? bitcast(x, result) : cast(x, result);
}

Value compare(std::string_view relation, Value a, Value b) {
  if (relation == "eq") return eq(a, b);
  if (relation == "ne") return ne(a, b);
  if (relation[0] == 'g') std::swap(a, b);
  return relation[1] == 't' ? a < b : a <= b;
}

Value compare_floats(std::string_view predicate, Value a, Value b) {
  if (predicate == "true" || predicate == "false") {
    return splat(constant(DType::Bool, predicate == "true"), a.lanes());
  }
  const Value is_unordered = math::is_nan(a) | math::is_nan(b);
  if (predicate == "uno") return is_unordered;
  if (predicate == "ord") return ~is_unordered;
  const Value holds = compare(predicate.substr(1), a, b);
  if (predicate == "one") return holds & ~is_unordered;
  return predicate[0] == 'u' && predicate != "une" ? holds | is_unordered : holds;
}

ScalarFunction comparison(const Operation& operation) {
  require(operation.operands.size() == 2, "it takes 2 operands");
  if (operation.name == "arith.cmpi") {
    const std::string_view predicate = integer_predicate(operation);
    return [predicate](X x) { return compare_integers(predicate, x[0], x[1]); };
  }
  const std::string_view predicate = float_predicate(operation);
  return [predicate](X x) { return compare_floats(predicate, x[0], x[1]); };
}

}  // namespace

Value as_signed(Value x) {
  if (x.dtype() == DType::Bool) return -cast(x, DType::I8);
  return bitcast(x, signed_of_size(byte_size(x.dtype())));
}

Value as_unsigned(Value x) {
  if (x.dtype() == DType::Bool) return cast(x, DType::U8);
  return bitcast(x, unsigned_of_size(byte_size(x.dtype())));
}

ieee::Rounding rounding_of(const Operation& operation, std::string_view name) {
  const Attribute* given = operation.find("roundingmode");
  if (given == nullptr) return ieee::Rounding::NearestEven;
  const auto& names = ieee::kRoundingNames;
  const int64_t which = given->kind == Attribute::Kind::Integer
                            ? given->integer
                            : std::ranges::find(names, given->text) - names.begin();
  require(which >= 0 && which < std::ssize(names), "'{}' is no rounding mode", given->text);
  require<Unsupported>(which == 0 || name == "arith.truncf", "only arith.truncf can round {}",
                       names[which]);
  return static_cast<ieee::Rounding>(which);
}

Value to_float(Value x, DType dtype, ieee::Rounding rounding) {
  if (is_integer(x.dtype()) && byte_size(x.dtype()) >= 4 && dtype == DType::BF16) {
    x = ieee::integer_to_odd(x);
  }
  const bool would_round_twice = x.dtype() == DType::F64 && is_narrow_float(dtype);
  if (byte_size(x.dtype()) <= byte_size(dtype) ||
      (rounding == ieee::Rounding::NearestEven && !would_round_twice)) {
    return cast(x, dtype);
  }
  return bitcast(ieee::narrow(x, float_format({name_of(dtype)}).value_or(FloatFormat()), rounding),
                 dtype);
}

std::string_view integer_predicate(const Operation& comparison) {
  return choice(comparison, "predicate",
                {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"});
}

std::string_view float_predicate(const Operation& comparison) {
  return choice(comparison, "predicate",
                {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge",
                 "ult", "ule", "une", "uno", "true"});
}

Value compare_integers(std::string_view predicate, Value a, Value b) {
  const Reads reads = predicate[0] == 's' ? Reads::Signed : Reads::Unsigned;
  a = read_as(reads, a);
  return compare(predicate.substr(predicate.size() - 2), a, read_as(reads, b));
}

ScalarFunction scalar_function(std::string_view name, size_t operand_count, DType result) {
  if (name == "arith.bitcast" || name == "arith.fptosi" || name == "arith.fptoui") {
    require(operand_count == 1, "it takes 1 operand");
    if (name == "arith.bitcast") return [result](X x) { return bitcast(x[0], result); };
    const DType whole =
        (name == "arith.fptosi" ? signed_of_size : unsigned_of_size)(byte_size(result));
    return [=](X x) { return convert(cast(read_as(Reads::Floats, x[0]), whole), result); };
  }
  const auto found = rows().find(name);
  if (found == rows().end()) return {};
  const Row row = found->second;
  require(operand_count == row.arity, "it takes {} operands", row.arity);
  return [row, result](Values x) {
    for (Value& operand : x) operand = read_as(row.reads, operand);
    return convert(row.compute(x), result);
  };
}

ScalarFunction scalar_function(const Module& module, const Operation& operation, DType result,
                               size_t which) {
  std::string_view name = operation.name;
  if (which == 0 && (name == "arith.mului_extended" || name == "arith.mulsi_extended")) {
    name = "arith.muli";
  }
  const bool moves_bits = name == "arith.select" || name == "arith.bitcast";
  const auto to =
      moves_bits ? std::nullopt : float8_format(module.type_of(operation.results.at(which)));
  const ieee::Rounding rounding = rounding_of(operation, name);
  if (name == "arith.truncf") {
    require(operation.operands.size() == 1 && (to || is_float(result)), "it converts one float");
    return [=](X x) {
      const Value real = read_as(Reads::Floats, x[0]);
      return to ? ieee::narrow(real, *to, rounding) : to_float(real, result, rounding);
    };
  }
  ScalarFunction function =
      name == "arith.cmpi" || name == "arith.cmpf"
          ? comparison(operation)
          : scalar_function(name, operation.operands.size(), to ? DType::F32 : result);
  if (!function || moves_bits) return function;
  const auto from = float8_format(module.type_of(operation.operands[0]));
  if (!from && !to) return function;
  if (name == "math.fma") function = [](X x) { return ieee::fma_to_odd(x[0], x[1], x[2]); };
  const size_t floats = name == "math.fpowi" ? 1 : operation.operands.size();
  return [=](Values x) {
    for (size_t i = 0; from && i < floats; ++i) x[i] = from_small_float(x[i], *from);
    return to ? ieee::narrow(function(x), *to, rounding) : function(x);
  };
}

}  // namespace ocl::mlir
