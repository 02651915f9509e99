#include "ir/small_floats.h"

#include "ir/math.h"
#include "ir/special/series.h"

namespace ocl::ir {

Value from_small_float(Value bits, FloatFormat format) {
  using Specials = FloatFormat::Specials;
  constexpr int kFractionBits = 23;
  constexpr int kBias = 127;
  const int sign_bit = 1 << (format.width() - 1);
  const int one = 1 << format.fraction_bits;
  const Value code = cast(bits, DType::U32);
  const Value size = code & (sign_bit - 1);
  const Value normal =
      (size << (kFractionBits - format.fraction_bits)) + ((kBias - format.bias) << kFractionBits);
  Value x =
      select(size < one, cast(size, DType::F32) * format.decode(1), bitcast(normal, DType::F32));
  if (format.specials == Specials::Ieee) {
    x = select(eq(size, sign_bit - one), kInfinity, x);
    x = select(size > sign_bit - one, math::kNotANumber, x);
  } else if (format.specials != Specials::None) {
    const Value is_nan =
        format.specials == Specials::OnlyNan ? eq(size, sign_bit - 1) : eq(code, sign_bit);
    x = select(is_nan, math::kNotANumber, x);
  }
  return bitcast(bitcast(x, DType::U32) | ((code & sign_bit) << (32 - format.width())), DType::F32);
}

Value to_float8_saturating(Value x, FloatFormat format, ieee::Rounding rounding) {
  const double largest = format.decode(format.first_special() - 1);
  return ieee::narrow(select(fabs(x) > largest, copysign(like(x, largest), x), x), format,
                      rounding);
}

}  // namespace ocl::ir
