#include "ir/special/bessel.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "ir/special/bessel_tables.h"
#include "ir/special/series.h"

// Power series serve small arguments, and the tables large ones.
namespace ocl::ir::math {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using Table = std::span<const double>;

// Where the tables begin.
constexpr double kGrowsFrom = 8;
constexpr double kDecaysFrom = 2;
constexpr double kWavesFrom = 3;

Table of_order(int order, Table zero, Table one) { return order == 0 ? zero : one; }

double digamma_of_whole(int n) {
  double sum = -std::numbers::egamma;
  for (int k = 1; k < n; ++k) sum += 1.0 / k;
  return sum;
}

// The sum of weight(k) sign^k (x / 2)^(2k + order) / (k! (k + order)!), for |x| up to `limit`.
Value ascending(int order, int sign, double limit, Value x,
                const std::function<double(int)>& weight) {
  const auto factor = [&](int k) { return 1 / (std::tgamma(k + 1) * std::tgamma(k + order + 1)); };
  int terms = 1;
  while (factor(terms) * std::pow(limit / 2, 2 * terms) > epsilon_of(x) / 32) ++terms;
  const Value sum =
      power_series(0.25 * sign * x * x, terms, [&](int k) { return weight(k) * factor(k); });
  return order == 0 ? sum : 0.5 * x * sum;
}

// J for a sign of -1, and I for 1.
Value first_kind(int order, int sign, double limit, Value x) {
  return ascending(order, sign, limit, x, [](int) { return 1; });
}

// Y pi / 2 for a sign of -1. For 1 it is -K of order 0, and K of order 1.
Value second_kind(int order, int sign, double limit, Value x) {
  const Value rest = ascending(order, sign, limit, x, [&](int k) {
    return (digamma_of_whole(k + 1) + digamma_of_whole(k + order + 1)) / 2;
  });
  const Value sum = (log(x) - std::numbers::ln2) * first_kind(order, sign, limit, x) - rest;
  return order == 0 ? sum : select(eq(x, 0), sign * kInfinity, sum + sign / x);
}

Value growth(int order, Value x) {
  const Value size = fabs(x);
  const Table table = of_order(order, kGrowth0, kGrowth1);
  const Value scaled = chebyshev_series(2 * kGrowsFrom / size - 1, table) / sqrt(size);
  return order == 0 ? scaled : copysign(scaled, x);
}

Value decay(Table table, Value x) {
  return chebyshev_series(2 * kDecaysFrom / x - 1, table) / sqrt(x);
}

Value small_bessel_k(int order, Value x) {
  return (2 * order - 1) * second_kind(order, 1, kDecaysFrom, x);
}

// sqrt(2 / (pi x)) (P cos(angle) - Q sin(angle)), where the angle is x less pi / 4 and `turns`
// right angles. Subtracting those from a large x would round, so the sine and cosine are rotated.
Value wave(Table p, Table q, int turns, Value x) {
  Value cosine = cos(x) + sin(x);
  Value sine = sin(x) - cos(x);
  for (int i = 0; i < turns; ++i) cosine = std::exchange(sine, -cosine);
  const Value t = 2 * kWavesFrom * kWavesFrom / (x * x) - 1;
  return inv_sqrtpi / sqrt(x) *
         (chebyshev_series(t, p) * cosine - chebyshev_series(t, q) / x * sine);
}

Value wave(int order, int turns, Value x) {
  return wave(of_order(order, kHankelP0, kHankelP1), of_order(order, kHankelQ0, kHankelQ1), turns,
              x);
}

// The solution of y'' = xy that starts as x^first, divided by that.
Value airy_series(int first, Value x) {
  return power_series(x * x * x, x.dtype() == DType::F64 ? 15 : 10, [&](int k) {
    double coefficient = 1;
    for (int n = first + 3; n <= first + 3 * k; n += 3) coefficient /= n * (n - 1);
    return coefficient;
  });
}

}  // namespace

Value bessel_j(int order, Value x) {
  const Value large = wave(order, order, fabs(x));
  return select(fabs(x) < kWavesFrom, first_kind(order, -1, kWavesFrom, x),
                order == 0 ? large : select(x < 0, -large, large));
}

Value bessel_y(int order, Value x) {
  return select(x < kWavesFrom, 2 / pi * second_kind(order, -1, kWavesFrom, x),
                wave(order, order + 1, x));
}

Value bessel_i(int order, Value x) {
  return select(fabs(x) < kGrowsFrom, first_kind(order, 1, kGrowsFrom, x),
                exp(fabs(x)) * growth(order, x));
}

Value scaled_bessel_i(int order, Value x) {
  return select(fabs(x) < kGrowsFrom, exp(-fabs(x)) * first_kind(order, 1, kGrowsFrom, x),
                growth(order, x));
}

Value bessel_k(int order, Value x) {
  return select(x < kDecaysFrom, small_bessel_k(order, x),
                exp(-x) * decay(of_order(order, kDecay0, kDecay1), x));
}

Value scaled_bessel_k(int order, Value x) {
  return select(x < kDecaysFrom, exp(x) * small_bessel_k(order, x),
                decay(of_order(order, kDecay0, kDecay1), x));
}

Value airy_ai(Value x) {
  const double at_zero = 1 / (std::cbrt(9) * std::tgamma(2. / 3));
  const double slope = -1 / (std::cbrt(3) * std::tgamma(1. / 3));
  const Value small = at_zero * airy_series(0, x) + slope * x * airy_series(1, x);
  const Value phase = 2. / 3 * fabs(x) * sqrt(fabs(x));
  const Value scale = sqrt(fabs(x) / 3);
  const Value decayed = scale / pi * exp(-phase) * decay(kDecayThird, phase);
  const Value waving = scale * wave(kHankelPThird, kHankelQThird, 0, phase);
  return select(x > 0, select(phase < kDecaysFrom, small, decayed),
                select(phase < kWavesFrom, small, waving));
}

}  // namespace ocl::ir::math
