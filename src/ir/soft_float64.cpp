#include "ir/soft_float64.h"

namespace ocl::ir::soft {
namespace {

struct Format {
  int fraction_bits;
  int bias;

  uint64_t infinity() const { return (uint64_t{2} * bias + 1) << fraction_bits; }
  uint64_t quiet_nan() const { return infinity() | uint64_t{1} << (fraction_bits - 1); }
};

constexpr Format kDouble = {52, 1023};
constexpr Format kSingle = {23, 127};
constexpr uint64_t kSign = uint64_t{1} << 63;
// The quotient's or the root's bits that one step finds. A float32 estimate is far finer than that.
constexpr int kDigitBits = 15;

// digits * 2^exponent, a u64 and an i32. Once digits have been lost, the lowest bit says that there
// were some, which is all that rounding needs to know if at least 55 remain.
struct Scaled {
  Value digits;
  Value exponent;
};

Value as_u64(Value x) { return cast(x, DType::U64); }
Value is_infinite(Value x) { return eq(absolute(x), kDouble.infinity()); }
Value is_zero(Value x) { return eq(absolute(x), 0); }

Scaled unpack(Value magnitude, Format format = kDouble) {
  const Value biased = max(cast(magnitude >> format.fraction_bits, DType::I32), 1);
  return {magnitude - (as_u64(biased - 1) << format.fraction_bits),
          biased - (format.bias + format.fraction_bits)};
}

// Moves the leading digit to bit `top`.
Scaled normalize(Scaled x, int top) {
  for (int step = 32; step > 0; step /= 2) {
    const Value has_room = eq(x.digits >> (top + 1 - step), 0);
    x = {select(has_room, x.digits << step, x.digits),
         select(has_room, x.exponent - step, x.exponent)};
  }
  return x;
}

Value shift_right_sticky(Value digits, Value count) {
  const Value places = as_u64(min(count, 63));
  const Value kept = digits >> places;
  return kept | as_u64(ne(kept << places, digits));
}

// The bits of the nearest magnitude. A carry out of the fraction goes on into the exponent.
Value rounded(Scaled x, Format format = kDouble) {
  x = normalize(x, 63);
  const int lost_bits = 63 - format.fraction_bits;
  const Value biased = x.exponent + (63 + format.bias);
  const Value digits = shift_right_sticky(x.digits, max(1 - biased, 0));
  const Value kept = digits >> lost_bits;
  const Value lost = digits - (kept << lost_bits);
  const Value goes_up = lost + (kept & 1) > uint64_t{1} << (lost_bits - 1);
  const Value bits = (as_u64(max(biased - 1, 0)) << format.fraction_bits) + kept + as_u64(goes_up);
  return select(eq(x.digits, 0), 0, select(biased > 2 * format.bias, format.infinity(), bits));
}

Value with_specials(Value magnitude, Value sign, Value becomes_infinite, Value becomes_nan) {
  return select(becomes_nan, kDouble.quiet_nan(),
                with_sign_of(select(becomes_infinite, kDouble.infinity(), magnitude), sign));
}

// About remainder * 2^places / divisor. The remainder may be negative.
Value estimate_digit(Value remainder, int places, Value divisor) {
  const Value ratio = cast(as_signed(remainder), DType::F32) / cast(divisor, DType::F32);
  return as_u64(cast(rint(ratio * (1 << places)), DType::I32));
}

// An estimate that is less than 1 from the truth, given the sign of what it leaves over.
Value settle(Value estimate, Value remainder) {
  return (estimate - (remainder >> 63)) | as_u64(ne(remainder, 0));
}

// Between the two formats.
Value convert_magnitude(Value magnitude, Format from, Format to) {
  const Value special =
      select(magnitude > from.infinity(), like(magnitude, to.quiet_nan()), to.infinity());
  return select(magnitude >= from.infinity(), special, rounded(unpack(magnitude, from), to));
}

}  // namespace

Value negate(Value x) { return x ^ kSign; }
Value absolute(Value x) { return x & ~kSign; }
Value with_sign_of(Value x, Value sign) { return absolute(x) | (sign & kSign); }
Value is_nan(Value x) { return absolute(x) > kDouble.infinity(); }

Value rank(Value x) {
  const Value magnitude = as_signed(absolute(x));
  return select(x >= kSign, -magnitude, magnitude);
}

Value add(Value a, Value b) {
  constexpr int kGuardBits = 10;
  const Value swaps = absolute(a) < absolute(b);
  const Value large = select(swaps, b, a);
  const Value small = select(swaps, a, b);
  const Scaled x = unpack(absolute(large));
  const Scaled y = unpack(absolute(small));
  const Value subtracts = (a ^ b) >= kSign;
  const Value aligned = shift_right_sticky(y.digits << kGuardBits, x.exponent - y.exponent);
  const Value sum = (x.digits << kGuardBits) + select(subtracts, 0 - aligned, aligned);
  return with_specials(rounded({sum, x.exponent - kGuardBits}), select(eq(sum, 0), a & b, large),
                       is_infinite(large), is_nan(large) | (subtracts & is_infinite(small)));
}

Value multiply(Value a, Value b) {
  const Scaled x = normalize(unpack(absolute(a)), 63);
  const Scaled y = normalize(unpack(absolute(b)), 63);
  const Value digits = mul_high(x.digits, y.digits) | as_u64(ne(x.digits * y.digits, 0));
  const Value has_infinity = is_infinite(a) | is_infinite(b);
  return with_specials(rounded({digits, x.exponent + y.exponent + 64}), a ^ b, has_infinity,
                       is_nan(a) | is_nan(b) | (has_infinity & (is_zero(a) | is_zero(b))));
}

// Long division. The products overflow, but each remainder is small, and so comes out right.
Value divide(Value a, Value b) {
  constexpr int kSteps = 4;
  const Scaled x = normalize(unpack(absolute(a)), kDouble.fraction_bits);
  const Scaled y = normalize(unpack(max(absolute(b), 1)), kDouble.fraction_bits);
  Value quotient = like(a, 0);
  Value remainder = x.digits;
  for (int step = 0; step < kSteps; ++step) {
    const Value digit = estimate_digit(remainder, kDigitBits, y.digits);
    quotient = (quotient << kDigitBits) + digit;
    remainder = (remainder << kDigitBits) - digit * y.digits;
  }
  const Value magnitude =
      rounded({settle(quotient, remainder), x.exponent - y.exponent - kSteps * kDigitBits});
  return with_specials(
      select(is_infinite(b), 0, magnitude), a ^ b, is_infinite(a) | is_zero(b),
      is_nan(a) | is_nan(b) | (is_infinite(a) & is_infinite(b)) | (is_zero(a) & is_zero(b)));
}

// Newton's method, which first corrects float32's root and then appends digits to it.
Value square_root(Value x) {
  const Scaled square = normalize(unpack(max(absolute(x), 1)), kDouble.fraction_bits);
  const Value digits = square.digits << as_u64(square.exponent & 1);
  Value root = as_u64(cast(sqrt(cast(digits, DType::F32)), DType::I32));
  Value remainder = digits - root * root;
  for (const int places : {0, kDigitBits, kDigitBits}) {
    const Value digit = estimate_digit(remainder, places, 2 * root);
    root = root << places;
    remainder = (remainder << 2 * places) - digit * (2 * root + digit);
    root = root + digit;
  }
  const Value magnitude =
      rounded({settle(root, remainder), (square.exponent >> 1) - 2 * kDigitBits});
  return with_specials(select(is_zero(x), 0, magnitude), x, is_infinite(x),
                       is_nan(x) | (x > kSign));
}

Value convert_from(Value x) {
  if (x.dtype() == DType::F32) {
    const Value bits = as_u64(bitcast(x, DType::U32));
    return with_sign_of(convert_magnitude(bits & 0x7fffffff, kSingle, kDouble), bits << 32);
  }
  const Value bits = as_u64(x);
  const Value sign = is_signed_integer(x.dtype()) ? bits : like(bits, 0);
  return with_sign_of(rounded({select(sign >= kSign, 0 - bits, bits), constant(DType::I32, 0)}),
                      sign);
}

Value convert_to(Value x, DType dtype) {
  if (dtype == DType::F32) {
    const Value bits = convert_magnitude(absolute(x), kDouble, kSingle) | (x >> 63 << 31);
    return bitcast(cast(bits, DType::U32), dtype);
  }
  const auto [digits, exponent] = unpack(absolute(x));
  const Value whole =
      (digits << as_u64(min(max(exponent, 0), 63))) >> as_u64(min(max(-exponent, 0), 63));
  // What does not fit is undefined; as on x86, it gives the lowest number.
  const int value_bits = 8 * byte_size(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  return select(exponent + kDouble.fraction_bits < value_bits,
                cast(select(x >= kSign, 0 - whole, whole), dtype), Number::lowest(dtype));
}

}  // namespace ocl::ir::soft
