#include "ir/c_math.h"

#include <bit>

#include "ir/float_bits.h"
#include "ir/math.h"

namespace ocl::ir::math {
namespace {

// Dividing by 0, or the lowest integer by -1, traps on CPUs.
Value harmless_divisor(Value a, Value b) {
  Value traps = eq(b, 0);
  if (is_signed_integer(a.dtype())) traps = traps | (eq(b, -1) & eq(a, Number::lowest(a.dtype())));
  return select(traps, 1, b);
}

}  // namespace

Value count_ones(Value x) {
  for (int field = 1; field < 8 * byte_size(x.dtype()); field *= 2) {
    const uint64_t mask = every_other_field(field);
    x = (x & mask) + ((x >> field) & mask);
  }
  return x;
}

Value leading_zeros(Value x) {
  for (int shift = 1; shift < 8 * byte_size(x.dtype()); shift *= 2) x = x | (x >> shift);
  return count_ones(~x);
}

Value trailing_zeros(Value x) { return count_ones(~x & (x - 1)); }

Value quotient(Value a, Value b) { return a / harmless_divisor(a, b); }
Value rest(Value a, Value b) { return a % harmless_divisor(a, b); }

Value is_finite(Value x) { return ~(is_inf(x) | is_nan(x)); }

Value round_half_away(Value x) {
  const Value whole = ir::trunc(x);
  return select(fabs(x - whole) >= 0.5, whole + copysign(like(x, 1), x), whole);
}

// A third is not exact, so one step of Newton's method follows.
Value cube_root(Value x) {
  const Value size = fabs(x);
  const Value guess = pow(size, like(x, 1.0 / 3));
  const Value root = guess + (size / square(guess) - guess) / 3;
  return select(eq(x, 0) | is_inf(x), x, copysign(root, x));
}

// As a float, a large exponent would forget whether it is odd.
// With AVX-512, llvmpipe 26 miscompiles a copysign here.
Value whole_power(Value base, Value exponent) {
  const Value size = pow(fabs(base), cast_like(exponent, base));
  return select(ne(exponent & 1, 0) & sign_bit(base), -size, size);
}

Value next_after(Value from, Value toward) {
  const DType dtype = from.dtype();
  return bitcast(next_bits_after(as_unsigned(from), as_unsigned(toward), dtype), dtype);
}

// Each half of the exponent gives a normal number, and only the second product rounds.
Value times_power_of_two(Value x, Value exponent) {
  const DType dtype = x.dtype();
  const uint64_t infinity = infinity_bits(dtype);
  const int digits = std::countr_zero(infinity);
  const int bias = static_cast<int>(infinity >> (digits + 1));
  const SplitBits parts = split_bits(as_unsigned(x), dtype);
  const auto within = [](Value power, int limit) { return min(max(power, -limit), limit); };
  if (byte_size(exponent.dtype()) < 4) exponent = cast(exponent, DType::I32);
  const Value added = cast(within(exponent, 4 * bias), DType::I32);
  const Value total = within(parts.exponent + added, 2 * bias - 4);
  const auto power = [&](Value n) {
    return bitcast(cast_like(n + bias, parts.mantissa) << digits, dtype);
  };
  return bitcast(parts.mantissa, dtype) * power(total / 2) * power(total - total / 2);
}

Value binary_exponent(Value x) {
  const Value exponent = split_bits(as_unsigned(x), x.dtype()).exponent - 1;
  return select(eq(x, 0), Number::lowest(x.dtype()),
                select(is_finite(x), cast_like(exponent, x), fabs(x)));
}

Value nearest_remainder(Value a, Value b) {
  const Value size = fabs(b);
  // Below 2 |b| the quotient is 0, 1 or 2, and a tie goes to an even one.
  const Value left = fabs(a) % (2 * size);
  const Value once = left - size;
  const Value nearest =
      select(left > size - left, select(once >= size - once, once - size, once), left);
  return select(sign_bit(a), -nearest, nearest);
}

Value saturating_cast(Value x, DType integer) {
  const Value is_large = x >= Number::highest(integer).as_double();
  const Value inside = select(is_large | is_nan(x), 0, max(x, Number::lowest(integer)));
  return select(is_large, Number::highest(integer), cast(inside, integer));
}

}  // namespace ocl::ir::math
