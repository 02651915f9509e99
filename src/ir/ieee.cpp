#include "ir/ieee.h"

#include <cmath>

#include "ir/math.h"

namespace ocl::ir::ieee {
namespace {

// Whether a magnitude goes up to the next number. `half` is half a step, on the scale of `rest`.
Value rounds_up(Rounding rounding, Value is_negative, Value kept, Value rest, Value half) {
  switch (rounding) {
    case Rounding::NearestEven: return rest + (kept & 1) > half;
    case Rounding::NearestAway: return rest >= half;
    case Rounding::Downward: return is_negative & ne(rest, 0);
    case Rounding::Upward: return ~is_negative & ne(rest, 0);
    default: return like(is_negative, false);
  }
}

}  // namespace

// Equal numbers differ at most in a zero's sign.
Value maximum(Value a, Value b) {
  return select(eq(a, b), bitcast(as_unsigned(a) & as_unsigned(b), a.dtype()), math::maximum(a, b));
}

Value minimum(Value a, Value b) {
  return select(eq(a, b), bitcast(as_unsigned(a) | as_unsigned(b), a.dtype()), math::minimum(a, b));
}

Value narrow(Value x, FloatFormat to, Rounding rounding) {
  const FloatFormat from = kFloatFormats[x.dtype() == DType::F64 ? 0 : 1].format;
  const Value size = as_unsigned(x) & (~uint64_t{0} >> (65 - from.width()));
  const Value is_negative = ne(size, as_unsigned(x));
  const Value exponent = max(size >> from.fraction_bits, 1);
  const Value digits = size - ((exponent - 1) << from.fraction_bits);
  // Below the exponent of the smallest normal result, more digits are dropped.
  const int lowest = from.bias - to.bias + 1;
  const Value raised = max(exponent, lowest);
  const Value dropped =
      min(raised - exponent + (from.fraction_bits - to.fraction_bits), from.fraction_bits + 2);
  const Value kept = digits >> dropped;
  const Value half = like(size, 1) << (dropped - 1);
  const Value goes_up = rounds_up(rounding, is_negative, kept, digits - (kept << dropped), half);
  Value code = ((raised - lowest) << to.fraction_bits) + kept + cast_like(goes_up, kept);

  // A number that is too large becomes infinite only if it would round up.
  const Value overflows =
      rounds_up(rounding, is_negative, kept, half + 1, half) | (size >= from.first_special());
  code = min(code, cast_like(overflows, code) + (to.first_special() - 1));
  const bool has_minus_zero = to.specials != FloatFormat::Specials::NanForMinusZero;
  const Value has_sign = has_minus_zero ? is_negative : is_negative & ne(code, 0);
  code = code | (cast_like(has_sign, code) << (to.width() - 1));
  code = select(size > from.first_special(), to.encode(NAN), code);
  return cast(code, unsigned_of_size(to.width() / 8));
}

// At least 12 digits stay, and at most 24. In two's complement this is the same for both signs.
Value integer_to_odd(Value integer) {
  constexpr int kDigits = 12;
  const Value bits = as_unsigned(integer);
  const Value size = select(integer < 0, -bits, bits);
  Value lost = like(bits, 0);
  for (int count = kDigits; count + kDigits < 8 * byte_size(bits.dtype()); count += kDigits) {
    lost = select(ne(size >> (count + kDigits), 0), (uint64_t{1} << count) - 1, lost);
  }
  const Value odd = (bits | ((bits & lost) + lost)) & ~lost;
  return cast(bitcast(odd, integer.dtype()), DType::F32);
}

// The product is exact, and Knuth's TwoSum finds what its sum loses. A bfloat16 product may pass
// the largest float32 where the sum does not, so a large one is taken in halves.
Value fma_to_odd(Value a, Value b, Value c) {
  const Value is_large = math::is_inf(a * b);
  const Value scale = select(is_large, like(a, 0.5), 1);
  const Value product = a * scale * b;
  const Value addend = c * scale;
  const Value sum = product + addend;
  const Value taken = sum - product;
  const Value error = (product - (sum - taken)) + (addend - taken);
  const Value is_inexact = fabs(error) > 0;
  const Value went_up = is_inexact & ne(error < 0, sum < 0);
  const Value bits = as_unsigned(sum);
  const Value odd = (bits - cast_like(went_up, bits)) | cast_like(is_inexact, bits);
  return bitcast(odd, DType::F32) * select(is_large, like(a, 2), 1);
}

}  // namespace ocl::ir::ieee
