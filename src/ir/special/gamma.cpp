#include "ir/special/gamma.h"

#include <cmath>
#include <numbers>

#include "ir/math.h"
#include "ir/special/series.h"
#include "ir/statements.h"

namespace ocl::ir::math {
namespace {

using std::numbers::pi;

// From here on the asymptotic series are as exact as float64.
constexpr int kLarge = 9;

// B2, B4, ...
constexpr double kBernoulli[] = {1. / 6,       -1. / 30,      1. / 42, -1. / 30,
                                 5. / 66,      -691. / 2730,  7. / 6,  -3617. / 510,
                                 43867. / 798, -174611. / 330};

// log(gamma(2 + x)) / x at x = t / 2.
constexpr double kLogGammaNearTwo[] = {4.1418612492156676e-1,
                                       1.6322170068760064e-1,
                                       -8.658972394126285e-3,
                                       6.72751572600148e-4,
                                       -6.1395569636282e-5,
                                       6.110065797004e-6,
                                       -6.41000303383e-7,
                                       6.9622426928e-8,
                                       -7.747248734e-9,
                                       8.77407514e-10,
                                       -1.00702669e-10,
                                       1.1678602e-11,
                                       -1.365687e-12,
                                       1.60794e-13,
                                       -1.9040e-14,
                                       2.265e-15,
                                       -2.71e-16,
                                       3.2e-17};

int bernoulli_terms(Value x) { return x.dtype() == DType::F64 ? std::ssize(kBernoulli) : 4; }

// What log(gamma(x)) has beyond Stirling's formula, for a large x.
Value stirling_rest(Value x) {
  const auto coefficient = [](int k) { return kBernoulli[k] / ((2 * k + 1) * (2 * k + 2)); };
  return power_series(1.0 / (x * x), bernoulli_terms(x), coefficient) / x;
}

// What digamma(x) has beyond log(x), for a large x.
Value digamma_rest(Value x) {
  const Value inverse_square = 1 / (x * x);
  const Value series = power_series(inverse_square, bernoulli_terms(x),
                                    [](int k) { return kBernoulli[k] / (2 * k + 2); });
  return -0.5 / x - inverse_square * series;
}

// Small arguments are walked to within 1/2 of 2, which keeps the zeros at 1 and 2 exact.
Value log_gamma_of_positive(Value x) {
  const Value whole = rint(x);
  const Value rest = x - whole;
  Value factors = like(x, 1);
  for (int k = 2; k < kLarge; ++k) factors = select(whole > k, factors * (rest + k), factors);
  const Value walked = log(select(eq(whole, 0), x, factors));
  const Value small = rest * chebyshev_series(rest + rest, kLogGammaNearTwo) +
                      select(whole < 2, -log1p(rest) - walked, walked);
  const Value large = (x - 0.5) * (log(x) - 1) + (0.5 * std::log(2 * pi) - 0.5) + stirling_rest(x);
  return select(x < kLarge, small, large);
}

// Euler and Maclaurin's summation, after the first few terms.
Value zeta_of_positive(Value s, Value q) {
  const Value head = loop({0, kLarge}, {like(s + q, 0)}, [&](Value i, const Values& sum) {
    return Values{sum[0] + pow(q + cast_like(kLarge - 1 - i, q), -s)};
  })[0];
  const Value from = q + kLarge;
  const Value integral = pow(from, 1 - s);
  Value term = integral / from;
  Value tail = integral / (s - 1) + 0.5 * term;
  for (int k = 0; k < bernoulli_terms(s); ++k) {
    term = term *
           (k == 0 ? s / 2 : (s + (2 * k - 1)) / from * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2))) /
           from;
    tail = mul_add(term, kBernoulli[k], tail);
  }
  return head + select(eq(integral, 0), 0, tail);
}

}  // namespace

Value log_gamma(Value x) {
  const Value size = fabs(x);
  const Value positive = log_gamma_of_positive(size);
  const Value reflected = std::log(pi) - log(fabs(sin_pi(x))) - log(size) - positive;
  return select(is_inf(x), kInfinity, select(x < 0, reflected, positive));
}

Value log_gamma_near_one(Value x) {
  return x * chebyshev_series(x + x, kLogGammaNearTwo) - log1p(x);
}

Value digamma(Value x) {
  Value large = select(x < 0, 1.0 - x, x);
  Value steps = like(x, 0);
  for (int k = 0; k < kLarge; ++k) {
    steps = select(large < kLarge, steps + 1 / large, steps);
    large = select(large < kLarge, large + 1, large);
  }
  const Value positive = log(large) + digamma_rest(large) - steps;
  const Value rest = x - rint(x);
  const Value reflected = select(eq(rest, 0), kNotANumber, positive - pi / tan(pi * rest));
  return select(x < 0, reflected, positive);
}

Value digamma_less_log(Value x) { return select(x < kLarge, digamma(x) - log(x), digamma_rest(x)); }

Value zeta(Value s, Value q) {
  const Value is_negative = q < 0.0;
  const Value fraction = q - ir::floor(q);
  const Value positive = zeta_of_positive(s, select(is_negative, fraction, q));
  // The terms below zero are, but for their sign, those from 1 - fraction up to -q.
  const Value sum = branch(
      any_lane(is_negative),
      [&] {
        const Value below = zeta_of_positive(s, ir::ceil(q) - q) - zeta_of_positive(s, 1 - q);
        const Value sign = select(ne(s, ir::floor(s)), kNotANumber, 1 - 2 * fabs(s % 2));
        return Values{select(is_negative, positive + sign * below, positive)};
      },
      [&] { return Values{positive}; })[0];
  const Value is_pole = (q <= 0) & eq(q, ir::floor(q));
  return select(s < 1, kNotANumber, select(eq(s, 1) | is_pole, kInfinity, sum));
}

// With u = x / (2 + x), log(1 + x) is 2 atanh(u), and x - 2u is xu.
Value log1p_shortfall(Value x) {
  const Value u = x / (2.0 + x);
  const int terms = x.dtype() == DType::F64 ? 17 : 8;
  const Value series = power_series(u * u, terms, [](int k) { return 2.0 / (2 * k + 3); });
  return select(fabs(u) < 1. / 3, u * (x - u * u * series), x - log1p(x));
}

Value log_gamma_weight(Value a, Value x) {
  const Value ratio = x / a;
  const Value shortfall = select(ratio < 0.5, ratio - 1 - log(ratio), log1p_shortfall((x - a) / a));
  const Value large = 0.5 * log(a / (2 * pi)) - a * shortfall - stirling_rest(a);
  return select(a < kLarge, a * log(x) - x - log_gamma_of_positive(a), large);
}

}  // namespace ocl::ir::math
