#include "ir/math.h"

#include <numbers>

#include "ir/statements.h"

namespace ocl::ir::math {
namespace {

// A complex number takes the path of floats, where what needs an order is Unsupported.
bool holds_floats(Value x) { return is_inexact(x.dtype()); }
bool holds_complex(Value x) { return is_complex(x.dtype()); }
int bit_width(Value x) { return 8 * byte_size(x.dtype()); }
Value never(Value x) { return splat(constant(DType::Bool, false), x.lanes()); }

// Dividing by 0, or the lowest integer by -1, traps on CPUs. The callers handle -1.
Value safe_divisor(Value b) {
  report_if(eq(b, 0), Problem::DivisionByZero);
  return select(is_signed_integer(b.dtype()) ? eq(b, 0) | eq(b, -1) : eq(b, 0), 1, b);
}

Value has_wrong_sign(Value remainder, Value divisor) {
  return ne(remainder, 0) & ne(remainder < 0, divisor < 0);
}

Value integer_power(Value base, Value exponent) {
  const int lanes = std::max(base.lanes(), exponent.lanes());
  const Values initial = {splat(like(base, 1), lanes), splat(base, lanes),
                          splat(max(exponent, 0), lanes)};
  const Value result = do_while(initial, [](const Values& state) {
    const Value product = state[0];
    const Value square = state[1];
    const Value rest = state[2] >> 1;
    return Values{any_lane(ne(rest, 0)), select(ne(state[2] & 1, 0), product * square, product),
                  square * square, rest};
  })[0];
  if (!is_signed_integer(base.dtype())) return result;
  const Value unit_power = select(ne(exponent & 1, 0), base, 1);
  return select(exponent < 0, select(eq(abs(base), 1), unit_power, 0), result);
}

// Dividing by the larger part first keeps the size from overflowing.
Value direction(Value z) {
  const Value unit = max(fabs(real_part(z)), fabs(imaginary_part(z)));
  const Value near_one =
      each_part(z, [&](Value part) { return part / select(is_inf(unit), 1, unit); });
  return select(eq(z, 0), 0, each_part(near_one, [&](Value part) { return part / abs(near_one); }));
}

// The result's angle stays near that of the term with the larger real part.
Value complex_log_add_exp(Value a, Value b) {
  const Value is_rising = real_part(a) < real_part(b);
  const Value low = select(is_rising, a, b);
  const Value high = select(is_rising, b, a);
  const Value both_infinite = is_inf(real_part(a)) & eq(real_part(a), real_part(b));
  const Value limit = select(real_part(a) < 0, low, log(exp(a) + exp(b)));
  return select(both_infinite, limit, high + log1p(exp(low - high)));
}

Value is_valid_shift(Value count) { return (count >= 0) & (count < bit_width(count)); }

}  // namespace

Value is_nan(Value x) { return holds_floats(x) ? ne(x, x) : never(x); }

Value is_inf(Value x) {
  if (holds_complex(x)) return is_inf(real_part(x)) | is_inf(imaginary_part(x));
  return holds_floats(x) ? eq(fabs(x), kInfinity) : never(x);
}

Value sign_bit(Value x) {
  return (is_float(x.dtype()) ? bitcast(x, signed_of_size(byte_size(x.dtype()))) : x) < 0;
}

Value abs(Value x) {
  if (holds_complex(x)) return hypot(real_part(x), imaginary_part(x));
  return holds_floats(x) ? fabs(x) : select(x < 0, -x, x);
}

Value angle(Value x) {
  if (holds_complex(x)) return atan2(imaginary_part(x), real_part(x));
  return select(is_nan(x), x, select(x < 0, std::numbers::pi, like(x, 0)));
}

Value dot(Value a, Value b) {
  if (!holds_complex(a)) return a * b;
  return real_part(a) * real_part(b) + imaginary_part(a) * imaginary_part(b);
}

Value sign(Value x) {
  if (holds_complex(x)) return direction(x);
  return x.dtype() == DType::Bool ? x : cast_like(x > 0, x) - cast_like(x < 0, x);
}

Value floor(Value x) { return holds_floats(x) ? ir::floor(x) : x; }
Value ceil(Value x) { return holds_floats(x) ? ir::ceil(x) : x; }
Value trunc(Value x) { return holds_floats(x) ? ir::trunc(x) : x; }
Value round(Value x) { return holds_floats(x) ? rint(x) : x; }

Value maximum(Value a, Value b) {
  return holds_floats(a) ? select((a > b) | is_nan(a), a, b) : max(a, b);
}

Value minimum(Value a, Value b) {
  return holds_floats(a) ? select((a < b) | is_nan(a), a, b) : min(a, b);
}

Value clamp(Value x, Value low, Value high) { return minimum(maximum(x, low), high); }

Value trunc_divide(Value a, Value b) {
  if (holds_floats(a)) return ir::trunc(a / b);
  const Value quotient = a / safe_divisor(b);
  return is_signed_integer(a.dtype()) ? select(eq(b, -1), -a, quotient) : quotient;
}

Value floor_divide(Value a, Value b) {
  const Value rest = fmod(a, b);
  const Value step_down = cast_like(has_wrong_sign(rest, b), a);
  if (!holds_floats(a)) return trunc_divide(a, b) - step_down;
  // Dividing the exact multiple keeps a == b * quotient + remainder, which floor(a / b) does not.
  const Value quotient = (a - rest) / b - step_down;
  const Value whole = ir::floor(quotient);
  const Value nearest = select(quotient - whole > 0.5, whole + 1, whole);
  return select(eq(b, 0), a / b, select(eq(quotient, 0), copysign(like(a, 0), a / b), nearest));
}

Value fmod(Value a, Value b) { return a % (holds_floats(a) ? b : safe_divisor(b)); }

Value remainder(Value a, Value b) {
  const Value rest = fmod(a, b);
  return select(has_wrong_sign(rest, b), rest + b, rest);
}

Value power(Value base, Value exponent) {
  return holds_floats(base) ? pow(base, exponent) : integer_power(base, exponent);
}

Value shift_left(Value a, Value count) {
  return select(is_valid_shift(count), a << (count & (bit_width(a) - 1)), 0);
}

Value shift_right(Value a, Value count) {
  const Value shifted = a >> select(is_valid_shift(count), count, bit_width(a) - 1);
  return is_signed_integer(a.dtype()) ? shifted : select(is_valid_shift(count), shifted, 0);
}

// Working from the nearer end makes weights 0 and 1 exact.
Value lerp(Value start, Value end, Value weight) {
  const Value span = end - start;
  return select(abs(weight) < 0.5, mul_add(weight, span, start), mul_add(weight - 1, span, end));
}

Value log_add_exp(Value a, Value b) {
  if (holds_complex(a)) return complex_log_add_exp(a, b);
  return select(is_inf(a) & eq(a, b), a, maximum(a, b) + log1p(exp(-fabs(a - b))));
}

Value xlogy(Value x, Value y) { return select(eq(x, 0) & ~is_nan(y), 0, x * log(y)); }

}  // namespace ocl::ir::math
