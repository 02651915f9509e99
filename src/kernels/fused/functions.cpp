#include "kernels/fused/functions.h"

#include <cmath>
#include <map>

#include "ir/activations.h"
#include "ir/c_math.h"
#include "ir/ieee.h"
#include "ir/math.h"
#include "ir/special/bessel.h"
#include "ir/special/elementary.h"
#include "ir/special/gamma.h"
#include "ir/special/normal.h"
#include "ir/special/polynomials.h"
#include "ir/statements.h"
#include "kernels/random/draws.h"

namespace ocl::kernels::fused {
namespace {

using namespace ir;
using math::Chebyshev;

template <Value (*kFunction)(int, Value), int kOrder>
Value of_order(Value x) {
  return kFunction(kOrder, x);
}

// Each step rounds to `kStored`, if that is narrow. Sums start at -0, which keeps a zero's sign.
template <Value (*kMerge)(Value, Value), DType kStored = DType::F32>
constexpr Reducer kInOrder = {
    [](size_t /*position*/, DType /*dtype*/) { return Number(kMerge == &math::add ? -0.0 : 1.0); },
    [](const Values& a, const Values& b) {
      Values merged;
      for (size_t i = 0; i < a.size(); ++i) {
        const Value step = kMerge(a[i], b[i]);
        // Intel's CPU runtime reorders any loop that it recognises as a sum or product.
        const Value it = select(math::is_nan(step), constant(step.dtype(), Number(NAN)), step);
        merged.push_back(is_narrow_float(kStored) ? cast(cast(it, kStored), it.dtype()) : it);
      }
      return merged;
    },
    true};

// As kMax and kMin, with -0 below +0.
template <bool kLargest>
constexpr Reducer kExtreme = {
    [](size_t /*position*/, DType dtype) {
      return kLargest ? Number::lowest(dtype) : Number::highest(dtype);
    },
    [](const Values& a, const Values& b) {
      Values merged;
      for (size_t i = 0; i < a.size(); ++i) {
        merged.push_back((kLargest ? ieee::maximum : ieee::minimum)(a[i], b[i]));
      }
      return merged;
    }};

template <size_t kFormat, ieee::Rounding kRounding>
Value narrowed(Value x) {
  return ieee::narrow(x, kFloatFormats[kFormat].format, kRounding);
}

template <Chebyshev kKind>
Value chebyshev(Value x, Value degree) {
  return math::chebyshev(kKind, x, degree);
}

Draws draws_at(Value seed, Value index) {
  return Draws::anywhere(index, seed, constant(DType::U64, 0));
}

Value random_integer(Value seed, Value index, Value low, Value high) {
  const Value count = max(bitcast(high - low, DType::U64), 1);
  return low + bitcast(draws_at(seed, index).long_word() % count, DType::I64);
}

// 1 if a / b leaves a rest and has that sign, and else 0.
Value is_inexact_quotient(Value a, Value b, bool is_negative) {
  const Value signs_differ = ne(a < 0, b < 0);
  return cast_like(ne(math::rest(a, b), 0) & (is_negative ? signs_differ : ~signs_differ), a);
}

// The lowest integer is its own negation, which a driver may take to be positive.
Value wrapping_abs(Value x) { return select(x < 0, bitcast(-as_unsigned(x), x.dtype()), x); }

Value check_divisor(Value is_valid) {
  report_if(~is_valid, Problem::DivisionByZero);
  return is_valid;
}

// Such as to_f16_upward, for each format but f64. They give its bits.
const std::map<std::string, Function, std::less<>>& narrowings() {
  constexpr size_t kModes = ieee::kRoundingNames.size();
  static const auto table = []<size_t... kRow>(std::index_sequence<kRow...>) {
    return std::map<std::string, Function, std::less<>>{
        {text("to_{}_{}", kFloatFormats[1 + kRow / kModes].name,
              ieee::kRoundingNames[kRow % kModes]),
         Function{narrowed<1 + kRow / kModes, static_cast<ieee::Rounding>(kRow % kModes)>}}...};
  }(std::make_index_sequence<(kFloatFormats.size() - 1) * kModes>());
  return table;
}

#define BINARY(name, sign)                                                                   \
  {                                                                                          \
    name, {                                                                                  \
      [](Value a, Value b) { return a sign b; }, [](double a, double b) { return a sign b; } \
    }                                                                                        \
  }
#define UNARY(name, function, host)                      \
  {                                                      \
    name, {                                              \
      function, [](double x, double) { return host(x); } \
    }                                                    \
  }
#define SAME(name)      \
  {                     \
    #name, { ir::name } \
  }

const std::map<std::string_view, Function>& functions() {
  static const std::map<std::string_view, Function> table = {
      BINARY("add", +),
      BINARY("subtract", -),
      BINARY("multiply", *),
      BINARY("divide", /),
      UNARY(
          "negate", [](Value x) { return -x; }, -),
      UNARY("abs", math::abs, std::fabs),
      UNARY("sqrt", ir::sqrt, std::sqrt),
      UNARY("rsqrt", ir::rsqrt, 1 / std::sqrt),
      UNARY("exp", ir::exp, std::exp),
      UNARY("log", ir::log, std::log),
      UNARY("floor", math::floor, std::floor),
      UNARY("ceil", math::ceil, std::ceil),
      UNARY("trunc", math::trunc, std::trunc),
      UNARY("round", math::round, std::rint),
      {"pow", {math::power, [](double a, double b) { return std::pow(a, b); }}},
      {"minimum", {math::minimum, [](double a, double b) { return a < b || a != a ? a : b; }}},
      {"maximum", {math::maximum, [](double a, double b) { return a > b || a != a ? a : b; }}},
      {"trunc_divide", {math::trunc_divide, nullptr, true}},
      {"floor_divide", {math::floor_divide, nullptr, true}},
      {"fmod", {math::fmod, nullptr, true}},
      {"remainder", {math::remainder, nullptr, true}},
      {"fma", {[](Value a, Value b, Value c) { return mul_add(a, b, c); }}},
      {"fmax", {[](Value a, Value b) { return max(a, b); }}},
      {"fmin", {[](Value a, Value b) { return min(a, b); }}},
      {"maximumf", {ieee::maximum}},
      {"minimumf", {ieee::minimum}},
      {"fma_to_odd", {ieee::fma_to_odd}},
      {"integer_to_odd", {ieee::integer_to_odd}},
      {"check_divisor", {check_divisor}},
      {"quotient", {math::quotient}},
      {"rest", {math::rest}},
      {"quotient_up",
       {[](Value a, Value b) { return math::quotient(a, b) + is_inexact_quotient(a, b, false); }}},
      {"quotient_down",
       {[](Value a, Value b) { return math::quotient(a, b) - is_inexact_quotient(a, b, true); }}},
      {"multiply_high", {[](Value a, Value b) { return apply(Op::MulHigh, {a, b}); }}},
      {"wrapping_abs", {wrapping_abs}},
      {"leading_zeros", {math::leading_zeros}},
      {"trailing_zeros", {math::trailing_zeros}},
      {"count_ones", {math::count_ones}},
      {"isfinite", {math::is_finite}},
      {"ldexp", {math::times_power_of_two}},
      {"cbrt", {math::cube_root}},
      {"round_half_away", {math::round_half_away}},
      {"sign", {math::sign}},
      {"relu", {math::relu}},
      {"sigmoid", {math::sigmoid}},
      {"squared_deviations",
       {[](Value count, Value mean, Value sum) { return squared_deviations({count, mean, sum}); }}},

      {"eq", {[](Value a, Value b) { return eq(a, b); }}},
      {"ne", {[](Value a, Value b) { return ne(a, b); }}},
      {"lt", {[](Value a, Value b) { return a < b; }}},
      {"le", {[](Value a, Value b) { return a <= b; }}},
      {"select", {[](Value condition, Value a, Value b) { return select(condition, a, b); }}},
      {"isnan", {math::is_nan}},
      {"isinf", {math::is_inf}},
      {"signbit", {math::sign_bit}},
      {"not", {[](Value x) { return ~x; }}},
      {"and", {[](Value a, Value b) { return a & b; }}},
      {"or", {[](Value a, Value b) { return a | b; }}},
      {"xor", {[](Value a, Value b) { return a ^ b; }}},
      {"shift_left", {math::shift_left}},
      {"shift_right", {math::shift_right}},

      {"rand", {[](Value seed, Value index) { return draws_at(seed, index).unit(DType::F32); }}},
      {"randn",
       {[](Value seed, Value index) { return draws_at(seed, index).standard_normal(DType::F32); }}},
      {"randint", {random_integer}},

      {"lgamma", {math::log_gamma}},
      {"digamma", {math::digamma}},
      {"zeta", {math::zeta}},
      {"igamma", {math::lower_gamma}},
      {"igammac", {math::upper_gamma}},
      {"erfinv", {math::inverse_erf}},
      {"erfcx", {math::scaled_erfc}},
      {"ndtri", {math::normal_quantile}},
      {"log_ndtr", {math::log_normal_cdf}},
      {"airy_ai", {math::airy_ai}},
      {"bessel_j0", {of_order<math::bessel_j, 0>}},
      {"bessel_j1", {of_order<math::bessel_j, 1>}},
      {"bessel_y0", {of_order<math::bessel_y, 0>}},
      {"bessel_y1", {of_order<math::bessel_y, 1>}},
      {"i0", {of_order<math::bessel_i, 0>}},
      {"i1", {of_order<math::bessel_i, 1>}},
      {"i0e", {of_order<math::scaled_bessel_i, 0>}},
      {"i1e", {of_order<math::scaled_bessel_i, 1>}},
      {"modified_bessel_k0", {of_order<math::bessel_k, 0>}},
      {"modified_bessel_k1", {of_order<math::bessel_k, 1>}},
      {"scaled_modified_bessel_k0", {of_order<math::scaled_bessel_k, 0>}},
      {"scaled_modified_bessel_k1", {of_order<math::scaled_bessel_k, 1>}},
      {"spherical_bessel_j0", {math::spherical_bessel_j0}},
      {"chebyshev_polynomial_t", {chebyshev<Chebyshev::T>}},
      {"chebyshev_polynomial_u", {chebyshev<Chebyshev::U>}},
      {"chebyshev_polynomial_v", {chebyshev<Chebyshev::V>}},
      {"chebyshev_polynomial_w", {chebyshev<Chebyshev::W>}},
      {"hermite_polynomial_h", {math::hermite}},
      {"hermite_polynomial_he", {math::probabilists_hermite}},
      {"laguerre_polynomial_l", {math::laguerre}},
      {"legendre_polynomial_p", {math::legendre}},
      // clang-format off
      SAME(exp2), SAME(expm1), SAME(log2), SAME(log10), SAME(log1p), SAME(erf), SAME(erfc),
      SAME(sin), SAME(cos), SAME(tan), SAME(asin), SAME(acos), SAME(atan), SAME(atan2),
      SAME(sinh), SAME(cosh), SAME(tanh), SAME(asinh), SAME(acosh), SAME(atanh),
      SAME(hypot), SAME(copysign)};
  // clang-format on
  return table;
}

#undef BINARY
#undef UNARY
#undef SAME

}  // namespace

const Function* find_function(std::string_view name) {
  if (const auto found = functions().find(name); found != functions().end()) return &found->second;
  const auto found = narrowings().find(name);
  return found == narrowings().end() ? nullptr : &found->second;
}

const Reduction* find_reduction(std::string_view name) {
  static const std::map<std::string_view, Reduction> table = {
      {"reduce_sum", {kSum, 1}},
      {"reduce_product", {kProduct, 1}},
      {"reduce_max", {kMax, 1}},
      {"reduce_min", {kMin, 1}},
      {"reduce_maximumf", {kExtreme<true>, 1}},
      {"reduce_minimumf", {kExtreme<false>, 1}},
      {"reduce_xor", {kExclusiveOr, 1}},
      {"reduce_argmax", {kArgMax, 2}},
      {"reduce_argmin", {kArgMin, 2}},
      {"reduce_moments", {kMoments, 3}},
      {"reduce_sum_in_order", {kInOrder<math::add>, 1}},
      {"reduce_sum_in_order_f16", {kInOrder<math::add, DType::F16>, 1}},
      {"reduce_sum_in_order_bf16", {kInOrder<math::add, DType::BF16>, 1}},
      {"reduce_product_in_order", {kInOrder<math::multiply>, 1}},
      {"reduce_product_in_order_f16", {kInOrder<math::multiply, DType::F16>, 1}},
      {"reduce_product_in_order_bf16", {kInOrder<math::multiply, DType::BF16>, 1}}};
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace ocl::kernels::fused
