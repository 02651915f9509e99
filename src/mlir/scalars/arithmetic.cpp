#include "mlir/scalars/arithmetic.h"

#include <algorithm>

#include "ir/c_math.h"
#include "ir/math.h"
#include "ir/small_floats.h"
#include "kernels/fused/functions.h"
#include "mlir/scalars/table.h"
#include "mlir/text/float_format.h"

namespace ocl::mlir {
namespace {

using namespace ir;
using X = const Values&;

Value with_new_sign(std::string_view function, X x) {
  const uint64_t sign = uint64_t{1} << (8 * byte_size(x[0].dtype()) - 1);
  Value bits = as_unsigned(x[0]);
  bits = function == "negate" ? bits ^ sign : bits & (sign - 1);
  return bitcast(function == "copysign" ? bits | (as_unsigned(x.back()) & sign) : bits,
                 x[0].dtype());
}

Value read_as(Reads reads, Value x) {
  if (reads == Reads::Bits) return x;
  require(is_float(x.dtype()) == (reads == Reads::Floats), "an operand cannot be of type {}",
          name_of(x.dtype()));
  if (is_float(x.dtype())) return widen(x);
  return reads == Reads::Signed ? as_signed(x) : as_unsigned(x);
}

Value compute(ScalarOperation it, Values x) {
  if (it.changes_sign() && is_float(x[0].dtype())) return with_new_sign(it.function, x);
  if (it.function == "fma" && is_narrow_float(x[0].dtype())) it.function = "fma_to_odd";
  // OpenCL C lets a compiler assume that signed integers never overflow.
  const bool wraps = it.function == "add" || it.function == "subtract" || it.function == "multiply";
  if (wraps && it.reads == Reads::Signed) it.reads = Reads::Unsigned;
  for (Value& operand : x) operand = read_as(it.reads, operand);
  return it.function.empty() ? x[0] : kernels::fused::find_function(it.function)->trace(x);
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
  if (name == "arith.select") {
    require(operand_count == 3, "it takes 3 operands");
    return [result](X x) { return convert(select(x[0], x[1], x[2]), result); };
  }
  if (name == "math.fpowi") {
    require(operand_count == 2, "it takes 2 operands");
    return
        [result](X x) { return convert(math::whole_power(widen(x[0]), as_signed(x[1])), result); };
  }
  const ScalarOperation* found = find_scalar_operation(name);
  if (found == nullptr) return {};
  require(operand_count == found->arity, "it takes {} operands", found->arity);
  return [found, result](X x) { return convert(compute(*found, x), result); };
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
