#include "kernels/random/samplers.h"

#include "ir/iteration.h"
#include "ir/math.h"
#include "ir/special/gamma.h"
#include "kernels/random/draws.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// From this mean on, rejection takes fewer draws than counting arrivals, and its constants hold.
constexpr double kLargeMean = 10;

constexpr double kRejected = std::numeric_limits<double>::quiet_NaN();

// Runs `attempt` on new draws until it gives a number. Only parameters that are NaN use up the
// rounds.
Value repeat(const Draws& draws, DType dtype, const std::function<Value(Draws&)>& attempt) {
  return iterate(
      {constant(dtype, kRejected), constant(DType::U32, 0)},
      [](const Values& state) { return math::is_nan(state[0]) & (state[1] < Draws::kRounds); },
      [&](const Values& state) {
        Draws fresh = draws.in_round(state[1]);
        return Values{attempt(fresh), state[1] + 1};
      })[0];
}

Value either(Value condition, const std::function<Value()>& if_true,
             const std::function<Value()>& if_false) {
  return branch(
      condition, [&] { return Values{if_true()}; }, [&] { return Values{if_false()}; })[0];
}

// A sample is factor * exp(exponent).
struct GammaSample {
  Value factor;
  Value exponent;
};

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
GammaSample sample_gamma(Draws& draws, Value shape) {
  report_if(shape < 0, Problem::InvalidValue);
  const DType dtype = shape.dtype();
  const Value d = select(shape < 1, shape + 1, shape) - 1. / 3;
  const Value factor = repeat(draws, dtype, [&](Draws& fresh) {
    const Value x = fresh.standard_normal(dtype);
    const Value y = x * rsqrt(9 * d);
    const Value growth = y * (3 + y * (3 + y));  // (1 + y)^3 - 1
    const Value log_chance = 0.5 * x * x - d * math::log1p_shortfall(growth);
    return select((y > -1) & (log(fresh.open_unit(dtype)) < log_chance),
                  d * (1 + y) * (1 + y) * (1 + y), kRejected);
  });
  return {factor, select(shape < 1, log(draws.open_unit(dtype)) / shape, 0)};
}

// How many arrivals fit in `limit`, when each waits for what `wait` makes of an exponential draw.
Value count_arrivals(const Draws& draws, Value limit, const std::function<Value(Value)>& wait) {
  const Values last = iterate(
      {like(limit, 0), constant(DType::U32, 0)},
      [&](const Values& state) { return (state[0] <= limit) & (state[1] < Draws::kRounds); },
      [&](const Values& state) {
        const Value draw = -log(draws.in_round(state[1]).open_unit(limit.dtype()));
        return Values{state[0] + wait(draw), state[1] + 1};
      });
  return cast_like(last[1] - 1, limit);
}

// Hörmann's transformed rejection (1993): PTRS for Poisson's distribution, BTRS for the binomial.
struct Hat {
  Value a;
  Value b;
  Value centre;
  Value height;
};

Value sample_under(const Draws& draws, const Hat& hat,
                   const std::function<Value(Value)>& log_mass) {
  return repeat(draws, hat.a.dtype(), [&](Draws& fresh) {
    const Value u = fresh.open_unit(hat.a.dtype()) - 0.5;
    const Value margin = 0.5 - fabs(u);
    const Value k = floor((2 * hat.a / margin + hat.b) * u + hat.centre);
    const Value level =
        fresh.open_unit(u.dtype()) * hat.height / (hat.a / (margin * margin) + hat.b);
    return select((k >= 0) & (log(level) <= log_mass(k)), k, kRejected);
  });
}

Value log_poisson_mass(Value k, Value rate) {
  return math::log_gamma_weight(k + 1, rate) - log(rate);
}

Value sample_poisson(Draws& draws, Value rate) {
  report_if(~(rate >= 0), Problem::InvalidValue);
  const auto by_rejection = [&] {
    const Value b = 0.931 + 2.53 * sqrt(rate);
    const Hat hat = {0.02483 * b - 0.059, b, rate + 0.43, 1.1239 + 1.1328 / (b - 3.4)};
    return sample_under(draws, hat, [&](Value k) { return log_poisson_mass(k, rate); });
  };
  return either(
      rate >= kLargeMean,
      [&] { return either(math::is_inf(rate), [&] { return rate; }, by_rejection); },
      [&] { return count_arrivals(draws, rate, [](Value wait) { return wait; }); });
}

// For a probability up to 1/2.
Value sample_rare_successes(Draws& draws, Value n, Value p) {
  const Value mean = n * p;
  const auto by_rejection = [&] {
    const Value deviation = sqrt(mean * (1 - p));
    const Value b = 1.15 + 2.53 * deviation;
    const Hat hat = {0.0248 * b + 0.01 * p - 0.0873, b, mean + 0.5, (2.83 + 5.1 / b) * deviation};
    // But for a constant, the mass is that of Poisson counts of successes and of failures.
    const auto log_mass = [&](Value k) {
      return log_poisson_mass(k, mean) + log_poisson_mass(n - k, n - mean);
    };
    const Value at_mode = log_mass(floor((n + 1) * p));
    return sample_under(draws, hat, [&](Value k) {
      return select(k > n, Number::lowest(n.dtype()), log_mass(k) - at_mode);
    });
  };
  return either(mean >= kLargeMean, by_rejection, [&] {
    return count_arrivals(draws, n, [&](Value wait) { return ceil(wait / fabs(log1p(-p))); });
  });
}

}  // namespace

double least_normal(DType dtype) {
  if (dtype == DType::F64) return 0x1p-1022;
  return dtype == DType::F16 ? 0x1p-14 : 0x1p-126;
}

void gamma(const View& out, RandomStream stream, const View& shape) {
  generate<Lanes::Scalar>(
      "gamma", out, stream,
      [](Draws& draws, DType dtype, Value shape) {
        const GammaSample sample = sample_gamma(draws, shape);
        const Value value = sample.factor * exp(sample.exponent);
        return math::maximum(value, like(value, least_normal(dtype)));
      },
      read(shape));
}

void log_of_gamma(const View& out, RandomStream stream, const View& shape) {
  generate<Lanes::Scalar>(
      "gamma", out, stream,
      [](Draws& draws, DType, Value shape) {
        const GammaSample sample = sample_gamma(draws, shape);
        return log(sample.factor) + sample.exponent;
      },
      read(shape));
}

void poisson(const View& out, RandomStream stream, const View& rate) {
  generate<Lanes::Scalar>(
      "poisson", out, stream,
      [](Draws& draws, DType, Value rate) { return sample_poisson(draws, rate); }, read(rate));
}

void binomial(const View& out, RandomStream stream, const View& trials, const View& probability) {
  generate<Lanes::Scalar>(
      "binomial", out, stream,
      [](Draws& draws, DType, Value trials, Value p) {
        const Value n = max(trials, 0);
        const Value rare = sample_rare_successes(draws, n, max(min(p, 1 - p), 0));
        return select(math::is_nan(p) | math::is_nan(trials), p + trials,
                      select(p > 0.5, n - rare, rare));
      },
      read(trials), read(probability));
}

}  // namespace ocl::kernels
