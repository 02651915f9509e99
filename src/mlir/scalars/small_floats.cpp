#include "mlir/scalars/small_floats.h"

#include <cmath>

#include "ir/math.h"
#include "ir/special/series.h"

namespace ocl::mlir {
namespace {

using namespace ir;
using Specials = FloatFormat::Specials;

constexpr int kFractionBits = 23;
constexpr int kBias = 127;

double smallest_step(FloatFormat format) { return format.decode(1); }

}  // namespace

std::optional<FloatFormat> float8_format(const Type& type) {
  const std::optional<FloatFormat> format = float_format(type.element());
  return format && format->width() == 8 ? format : std::nullopt;
}

Value from_small_float(Value bits, FloatFormat format) {
  const int sign_bit = 1 << (format.width() - 1);
  const int one = 1 << format.fraction_bits;
  const Value code = cast(bits, DType::U32);
  const Value size = code & (sign_bit - 1);
  const Value normal =
      (size << (kFractionBits - format.fraction_bits)) + ((kBias - format.bias) << kFractionBits);
  Value x = select(size < one, cast(size, DType::F32) * smallest_step(format),
                   bitcast(normal, DType::F32));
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

Value to_float8(Value x, FloatFormat format, Rounding rounding) {
  constexpr int kSignBit = 0x80;
  const int dropped = kFractionBits - format.fraction_bits;
  const bool to_nearest = rounding == Rounding::ToNearest;
  const Value size = min(fabs(x), format.decode(format.first_special() - 1));
  Value bits = bitcast(size, DType::U32) - ((kBias - format.bias) << kFractionBits);
  if (to_nearest) bits = bits + ((1 << (dropped - 1)) - 1) + ((bits >> dropped) & 1);
  const Value steps = size * (1 / smallest_step(format));
  const int one = 1 << format.fraction_bits;
  const Value small = cast(min(to_nearest ? rint(steps) : steps, one), DType::I32);
  const Value code = select(steps < one, bitcast(small, DType::U32), bits >> dropped);
  Value sign = (bitcast(x, DType::U32) >> 24) & kSignBit;
  if (format.specials == Specials::NanForMinusZero) sign = select(eq(code, 0), 0, sign);
  return cast(select(math::is_nan(x), format.encode(math::kNotANumber), code | sign), DType::U8);
}

}  // namespace ocl::mlir
