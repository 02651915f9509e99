#include <cmath>
#include <numbers>

#include "ir/complex/functions.h"
#include "ir/math.h"

// exp(w log z) multiplies the rounding error of the logarithm by |w log z|, which costs float32 two
// of its seven digits for numbers near 10. So there the exponent is kept as a sum of two floats.
namespace ocl::ir::complex {
namespace {

constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;

struct Sum {
  Value coarse;
  Value fine;
};

Sum constant_sum(Value model, double value) {
  return {like(model, value), like(model, value - static_cast<float>(value))};
}

Sum exactly(Value x) { return {x, like(x, 0)}; }

// Knuth's two-sum, which finds the error of an addition.
Sum plus(const Sum& a, const Sum& b) {
  const Value sum = a.coarse + b.coarse;
  const Value of_b = sum - a.coarse;
  return {sum, (a.coarse - (sum - of_b)) + (b.coarse - of_b) + (a.fine + b.fine)};
}

Sum negated(const Sum& a) { return {-a.coarse, -a.fine}; }

// Floats of twelve bits have exact products, whether or not the driver fuses them with a sum.
Value leading_half(Value x) { return bitcast(bitcast(x, DType::U32) & 0xfffff000U, DType::F32); }

Sum times(const Sum& a, Value b) {
  const Value a_high = leading_half(a.coarse);
  const Value b_high = leading_half(b);
  const Value a_low = a.coarse - a_high;
  const Value rest = a_high * (b - b_high) + a_low * b + a.fine * b;
  return plus(exactly(a_high * b_high), exactly(rest));
}

Sum over(const Sum& a, const Sum& b) {
  const Value quotient = (a.coarse + a.fine) / (b.coarse + b.fine);
  const Sum left = plus(a, negated(times(b, quotient)));
  return {quotient, (left.coarse + left.fine) / b.coarse};
}

Sum choose(Value condition, const Sum& a, const Sum& b) {
  return {select(condition, a.coarse, b.coarse), select(condition, a.fine, b.fine)};
}

// t + s t^3 / 3 + t^5 / 5 + s t^7 / 7 + ...: atanh for a sign s of 1, and atan for -1.
Sum odd_series(const Sum& t, int sign, int terms) {
  const Value step = square(t.coarse) * sign;
  Value tail = like(step, 0);
  for (int k = terms; k > 0; --k) tail = (tail + 1.0 / (2 * k + 1)) * step;
  return plus({t.coarse, t.fine * (1 + step)}, exactly(t.coarse * tail));
}

// Of the point (large, small), whose larger coordinate is in [1, 2).
Sum exact_log_of_size(Value large, Value small) {
  const Sum squares = plus(times(exactly(large), large), times(exactly(small), small));
  const Value doublings = rint(ir::log2(squares.coarse));
  const Value power = select(doublings < 2, 1 + doublings, 4 * doublings - 4);
  const Sum t = over(plus(squares, exactly(-power)), plus(squares, exactly(power)));
  return plus(odd_series(t, 1, 5), times(constant_sum(large, std::numbers::ln2 / 2), doublings));
}

Sum angle_in_octant(Value large, Value small) {
  const Value is_high = small > large * (std::numbers::sqrt2 - 1);
  const Sum rise = plus(exactly(small), exactly(select(is_high, -large, 0)));
  const Sum run = plus(exactly(large), exactly(select(is_high, small, 0)));
  const Sum start = times(constant_sum(large, std::numbers::pi / 4), cast_like(is_high, large));
  return plus(start, odd_series(over(rise, run), -1, 9));
}

struct Logarithm {
  Sum size;
  Sum angle;
};

// For a z whose larger part is a normal number below 2^127.
Logarithm precise_log(Parts z) {
  const Value is_steep = fabs(z.real) < fabs(z.imaginary);
  const Value biased = bitcast(z.larger_size(), DType::I32) >> kFractionBits;
  const Value unit = bitcast((2 * kExponentBias - biased) << kFractionBits, DType::F32);
  const Parts sorted = select(is_steep, z.swapped(), z).scaled(unit);
  const Value large = fabs(sorted.real);
  const Value small = fabs(sorted.imaginary);

  Sum angle = angle_in_octant(large, small);
  angle = choose(is_steep, plus(constant_sum(unit, std::numbers::pi / 2), negated(angle)), angle);
  angle = choose(z.real < 0, plus(constant_sum(unit, std::numbers::pi), negated(angle)), angle);
  const Value exponent = cast(biased - kExponentBias, DType::F32);
  return {
      plus(exact_log_of_size(large, small), times(constant_sum(unit, std::numbers::ln2), exponent)),
      choose(math::sign_bit(z.imaginary), negated(angle), angle)};
}

}  // namespace

Parts pow(Parts base, Parts exponent) {
  const Parts plain = multiply(exponent, log(base));
  if (base.real.dtype() == DType::F64) return exp(plain);

  const auto [size, angle] = precise_log(base);
  const Sum growth = plus(times(size, exponent.real), negated(times(angle, exponent.imaginary)));
  const Sum turn = plus(times(angle, exponent.real), times(size, exponent.imaginary));
  const Limits limits = limits_of(base.real);
  const Value larger = base.larger_size();
  // The last test fails for NaN, and keeps the fine parts small enough to count to first order.
  const Value is_ordinary = (larger >= limits.smallest) & (larger < limits.largest / 2) &
                            (fabs(growth.fine) + fabs(turn.fine) < std::sqrt(limits.epsilon));
  const Parts power = exp(select(is_ordinary, {growth.coarse, turn.coarse}, plain));
  const Value is_corrected = is_ordinary & ~math::is_inf(power.larger_size()) & ne(turn.coarse, 0);
  const Parts corrected = add(power, multiply(power, {growth.fine, turn.fine}));
  return select(is_corrected, corrected, power.scaled(select(is_ordinary, 1 + growth.fine, 1)));
}

}  // namespace ocl::ir::complex
