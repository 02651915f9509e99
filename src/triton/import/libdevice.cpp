#include "triton/import/libdevice.h"

#include <numbers>
#include <numeric>
#include <unordered_map>

#include "ir/c_math.h"
#include "ir/math.h"
#include "ir/special/bessel.h"
#include "ir/special/gamma.h"
#include "ir/special/normal.h"
#include "ir/special/series.h"

namespace ocl::mlir::triton {
namespace {

using namespace ir;
using X = const Values&;

constexpr double kSqrtHalf = std::numbers::sqrt2 / 2;

// Those that arith or math has under another name than "math." and their own.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"abs", "math.absi"},
    {"llabs", "math.absi"},
    {"clz", "math.ctlz"},
    {"clzll", "math.ctlz"},
    {"popc", "math.ctpop"},
    {"popcll", "math.ctpop"},
    {"pow", "math.powf"},
    {"powi", "math.fpowi"},
    {"fabs", "math.absf"},
    {"rint", "math.roundeven"},
    {"nearbyint", "math.roundeven"},
    {"llrint", "math.roundeven"},
    {"llround", "math.round"},
    {"finite", "math.isfinite"},
    {"fmod", "arith.remf"},
    {"fdivide", "arith.divf"},
    {"div", "arith.divf"},
    {"add", "arith.addf"},
    {"sub", "arith.subf"},
    {"mul", "arith.mulf"},
    {"fmax", "arith.maxnumf"},
    {"fmin", "arith.minnumf"},
    {"mulhi", "arith.mulsi_extended"},
    {"mul64hi", "arith.mulsi_extended"},
    {"umulhi", "arith.mului_extended"},
    {"umul64hi", "arith.mului_extended"},
};

Value norm(X x) { return std::accumulate(x.begin() + 1, x.end(), x[0], ir::hypot); }
Value inverse_norm(X x) { return 1 / norm(x); }
Value mean_down(Value a, Value b) { return (a & b) + ((a ^ b) >> 1); }
Value mean_up(Value a, Value b) { return (a | b) - ((a ^ b) >> 1); }
Value distance(Value a, Value b) { return as_unsigned(max(a, b)) - as_unsigned(min(a, b)); }
Value low_24(Value x) { return as_unsigned(as_signed(x << 8) >> 8); }
Value first_one(X x) { return select(eq(x[0], 0), 0, math::trailing_zeros(x[0]) + 1); }
Value scale(X x) { return math::times_power_of_two(x[0], as_signed(x[1])); }

Value reverse_bits(X x) {
  Value bits = x[0];
  for (int field = 1; field < 8 * byte_size(bits.dtype()); field *= 2) {
    const uint64_t mask = math::every_other_field(field);
    bits = ((bits & mask) << field) | ((bits >> field) & mask);
  }
  return bits;
}

Value permute_bytes(X x) {
  const Value bytes = cast(x[0], DType::U64) | (cast(x[1], DType::U64) << 32);
  Value result = like(x[0], 0);
  for (int i = 0; i < 4; ++i) {
    const Value shift = cast((x[2] >> (4 * i)) & 7, DType::U64) * 8;
    result = result | (cast((bytes >> shift) & 255, DType::U32) << (8 * i));
  }
  return result;
}

Value gamma(X x) {
  const Value is_pole = (x[0] < 0) & eq(x[0], floor(x[0]));
  const Value sign = select(x[0] < 0, math::sin_pi(x[0]), x[0]);
  return select(is_pole, math::kNotANumber, copysign(exp(math::log_gamma(x[0])), sign));
}

Value cos_pi(X x) { return math::sin_pi(0.5 - fabs(x[0]) % 2); }

Value whole_exponent(X x) {
  const Value exponent = math::binary_exponent(x[0]);
  const Value finite = cast(min(max(exponent, -2048), 2048), DType::I32);
  return select(exponent > 2048, Number::highest(DType::I32),
                select(exponent >= -2048, finite, Number::lowest(DType::I32)));
}

struct Row {
  size_t arity;
  Value (*compute)(X);
};

const std::unordered_map<std::string_view, Row>& rows() {
  static const std::unordered_map<std::string_view, Row> table = {
      {"brev", {1, reverse_bits}},
      {"brevll", {1, reverse_bits}},
      {"byte_perm", {3, permute_bytes}},
      {"cospi", {1, cos_pi}},
      {"cyl_bessel_i0", {1, [](X x) { return math::bessel_i(0, x[0]); }}},
      {"cyl_bessel_i1", {1, [](X x) { return math::bessel_i(1, x[0]); }}},
      {"double2hiint", {1, [](X x) { return as_unsigned(x[0]) >> 32; }}},
      {"double2loint", {1, [](X x) { return as_unsigned(x[0]); }}},
      {"erfcinv", {1, [](X x) { return math::normal_quantile(x[0] / 2) * -kSqrtHalf; }}},
      {"erfcx", {1, [](X x) { return math::scaled_erfc(x[0]); }}},
      {"erfinv", {1, [](X x) { return math::inverse_erf(x[0]); }}},
      {"exp10", {1, [](X x) { return pow(like(x[0], 10), x[0]); }}},
      {"fdim", {2, [](X x) { return select(x[0] <= x[1], 0, x[0] - x[1]); }}},
      {"ffs", {1, first_one}},
      {"ffsll", {1, first_one}},
      {"hadd", {2, [](X x) { return mean_down(as_signed(x[0]), as_signed(x[1])); }}},
      {"hiloint2double",
       {2,
        [](X x) {
          return bitcast(cast(x[0], DType::U64) << 32 | cast(x[1], DType::U64), DType::F64);
        }}},
      {"hypot", {2, norm}},
      {"ilogb", {1, whole_exponent}},
      {"j0", {1, [](X x) { return math::bessel_j(0, x[0]); }}},
      {"j1", {1, [](X x) { return math::bessel_j(1, x[0]); }}},
      {"ldexp", {2, scale}},
      {"lgamma", {1, [](X x) { return math::log_gamma(x[0]); }}},
      {"logb", {1, [](X x) { return math::binary_exponent(x[0]); }}},
      {"mul24", {2, [](X x) { return low_24(x[0]) * low_24(x[1]); }}},
      {"nextafter", {2, [](X x) { return math::next_after(x[0], x[1]); }}},
      {"norm3d", {3, norm}},
      {"norm4d", {4, norm}},
      {"normcdf", {1, [](X x) { return erfc(x[0] * -kSqrtHalf) / 2; }}},
      {"normcdfinv", {1, [](X x) { return math::normal_quantile(x[0]); }}},
      {"rcbrt", {1, [](X x) { return 1 / math::cube_root(x[0]); }}},
      {"rcp", {1, [](X x) { return 1 / x[0]; }}},
      {"remainder", {2, [](X x) { return math::nearest_remainder(x[0], x[1]); }}},
      {"rhadd", {2, [](X x) { return mean_up(as_signed(x[0]), as_signed(x[1])); }}},
      {"rhypot", {2, inverse_norm}},
      {"rnorm3d", {3, inverse_norm}},
      {"rnorm4d", {4, inverse_norm}},
      {"sad", {3, [](X x) { return distance(as_signed(x[0]), as_signed(x[1])) + x[2]; }}},
      {"saturate", {1, [](X x) { return min(max(x[0], 0), 1); }}},
      {"scalbn", {2, scale}},
      {"signbit", {1, [](X x) { return math::sign_bit(x[0]); }}},
      {"sinpi", {1, [](X x) { return math::sin_pi(x[0]); }}},
      {"tgamma", {1, gamma}},
      {"uhadd", {2, [](X x) { return mean_down(x[0], x[1]); }}},
      {"umul24", {2, [](X x) { return (x[0] & 0xffffff) * (x[1] & 0xffffff); }}},
      {"urhadd", {2, [](X x) { return mean_up(x[0], x[1]); }}},
      {"usad", {3, [](X x) { return distance(x[0], x[1]) + x[2]; }}},
      {"y0", {1, [](X x) { return math::bessel_y(0, x[0]); }}},
      {"y1", {1, [](X x) { return math::bessel_y(1, x[0]); }}},
  };
  return table;
}

// float2int_rd and its like, but only to nearest where the result is a float.
ScalarFunction conversion(std::string_view name, DType result) {
  const std::string_view to = name.substr(name.find('2') + 1);
  const char mode = name.back();
  if (is_float(result)) {
    if (mode != 'n') return {};
    const bool is_signed = name.starts_with("int") || name.starts_with("ll");
    return [=](X x) { return cast(is_signed ? as_signed(x[0]) : x[0], result); };
  }
  const DType whole = to[0] == 'u' ? result : signed_of_size(byte_size(result));
  const Op rounding = mode == 'n'   ? Op::Rint
                      : mode == 'z' ? Op::Trunc
                      : mode == 'u' ? Op::Ceil
                                    : Op::Floor;
  return [=](X x) { return cast(math::saturating_cast(apply(rounding, {x[0]}), whole), result); };
}

ScalarFunction by_name(std::string_view name, size_t count, DType result) {
  if (const auto row = rows().find(name); row != rows().end()) {
    require(count == row->second.arity, "it takes {} operands", row->second.arity);
    return [compute = row->second.compute, result](X x) { return cast(compute(x), result); };
  }
  for (const auto& [synonym, operation] : kSynonyms) {
    if (synonym != name) continue;
    if (!name.starts_with("llr")) return scalar_function(operation, count, result);
    // These round a float to a signed integer.
    const ScalarFunction round = scalar_function(operation, count, DType::I64);
    return [=](X x) { return cast(round(x), result); };
  }
  return scalar_function("math." + std::string(name), count, result);
}

}  // namespace

ScalarFunction libdevice_function(std::string_view symbol, size_t operand_count, DType result) {
  std::string_view name = symbol;
  for (const std::string_view prefix : {"__nv_", "fast_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  ScalarFunction function;
  const bool has_mode = name.size() > 4 && name.substr(name.size() - 3, 2) == "_r";
  if (name.find("_as_") != std::string_view::npos) {
    function = scalar_function("arith.bitcast", operand_count, result);
  } else if (has_mode && name.find('2') != std::string_view::npos && operand_count == 1) {
    function = conversion(name, result);
  } else if (name.ends_with("_rn")) {  // a letter gives the type: fadd_rn, dadd_rn, but fmaf_rn
    function = by_name(name.starts_with("fma") ? "fma" : name.substr(1, name.size() - 4),
                       operand_count, result);
  } else {
    // A last letter may give the type: erff is erf, and isnand is isnan.
    function = by_name(name, operand_count, result);
    if (!function && (name.ends_with('f') || name.ends_with('d'))) {
      function = by_name(name.substr(0, name.size() - 1), operand_count, result);
    }
  }
  require<Unsupported>(function != nullptr, "the library function {} is not supported", symbol);
  return function;
}

}  // namespace ocl::mlir::triton
