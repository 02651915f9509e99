#include "mlir/linalg/elements.h"

#include <bit>
#include <cmath>

#include "mlir/text/constants.h"

namespace ocl::mlir::linalg {
namespace {

using namespace graph;
using Specials = FloatFormat::Specials;

constexpr int kFractionBits = 23;
constexpr int kBias = 127;

Expr word(uint64_t value) { return literal(DType::I32, value); }
Expr word(int value) { return literal(DType::I32, value); }
Expr real(double value) { return literal(DType::F32, value); }

Expr decode(Expr bits, FloatFormat format) {
  const int sign_bit = 1 << (format.width() - 1);
  const Expr code = cast(bitcast(bits, DType::U8), DType::I32);
  const Expr size = both(code, word(sign_bit - 1));
  const Expr normal = add(call("shift_left", {size, word(kFractionBits - format.fraction_bits)}),
                          word((kBias - format.bias) << kFractionBits));
  Expr x =
      select(call("lt", {size, word(1 << format.fraction_bits)}),
             multiply(cast(size, DType::F32), real(format.decode(1))), bitcast(normal, DType::F32));
  const Expr special = word(format.first_special());
  if (format.specials == Specials::NanForMinusZero) {
    x = select(call("eq", {code, word(sign_bit)}), real(NAN), x);
  } else if (format.specials != Specials::None) {
    x = select(call("le", {special, size}), real(NAN), x);
    if (format.specials == Specials::Ieee)
      x = select(call("eq", {size, special}), real(INFINITY), x);
  }
  const Expr sign = call("shift_left", {both(code, word(sign_bit)), word(32 - format.width())});
  return bitcast(call("or", {bitcast(x, DType::I32), sign}), DType::F32);
}

// If digits are lost, the last one is set, so that rounding it again is rounding the integer.
double odd_double(Expr integer) {
  constexpr uint64_t kLost = (1 << 11) - 1;
  const double nearest = integer->value().as_double();
  if (std::abs(nearest) < 0x1p53) return nearest;
  const auto bits = static_cast<uint64_t>(integer->number);
  return ir::Number((bits | ((bits & kLost) + kLost)) & ~kLost).to(integer->dtype).as_double();
}

Expr held_float(Expr x, const Element& to, FloatFormat format, Rounding rounding) {
  if (x->op == Op::Constant && rounding == Rounding::NearestEven) {
    const double value = known(x) && to.width < 64 ? odd_double(x) : x->value().as_double();
    return to.of_bits(format.encode(value));
  }
  if (!is_float(x->dtype)) {
    // For the other narrow types, an integer that float32 rounds is too large anyway.
    const bool would_round_twice = to.stored == DType::BF16 && byte_size(x->dtype) >= 4;
    x = would_round_twice ? converted("integer_to_odd", x, DType::F32)
                          : cast(x, to.width == 64 ? DType::F64 : DType::F32);
  }
  const int width = 8 * byte_size(x->dtype);
  if (to.width >= width || (2 * to.width == width && rounding == Rounding::NearestEven)) {
    return rounded(x, to.stored);
  }
  const Expr bits = converted(
      text("to_{}_{}", to.name, ir::ieee::kRoundingNames.at(static_cast<size_t>(rounding))), x,
      ir::unsigned_of_size(to.width / 8));
  return cast(bitcast(bits, to.stored), compute_type(to.stored));
}

int width_of(const Type& type) {
  if (type.name != "complex") return bit_width(type);
  require<Unsupported>(type.parts.at(0)->name == "f32",
                       "of complex types, only complex<f32> is supported");
  return 64;
}

}  // namespace

Element::Element(const Type& type)
    : stored(DType::I8),
      width(width_of(type.element())),
      format(float_format(type.element())),
      name(type.element().name),
      is_complex(name == "complex") {
  require<Unsupported>(width <= 8 || std::has_single_bit<unsigned>(width),
                       "the type {} is not supported", name);
  if (width == 1) stored = DType::Bool;
  if (width <= 8) return;
  stored = ir::signed_of_size(width / 8);
  if (format && width == 16) stored = name == "f16" ? DType::F16 : DType::BF16;
  if (format && width > 16) stored = width == 32 ? DType::F32 : DType::F64;
}

Expr Element::of_bits(uint64_t bits) const {
  if (format && width > 8) {
    const double value = format->decode(bits);
    if (!std::isnan(value)) return literal(compute_type(stored), value);
    // Only its bits tell one NaN from another.
    return cast(bitcast(literal(ir::signed_of_size(width / 8), bits), stored),
                compute_type(stored));
  }
  if (width == 64) return index(static_cast<int64_t>(bits));
  return literal(stored, bits & ((uint64_t{1} << width) - 1));
}

Expr Element::as_float(Expr held) const {
  require(format.has_value(), "an operand must be a float");
  return format && width <= 8 ? decode(held, *format) : held;
}

Expr Element::as_signed(Expr held) const {
  require(!format && !is_complex, "an operand must be an integer");
  if (width >= 8) return held;
  const Expr sign = literal(DType::I8, 1 << (width - 1));
  return subtract(call("xor", {cast(held, DType::I8), sign}), sign);
}

Expr Element::as_unsigned(Expr held) const {
  require(!format && !is_complex, "an operand must be an integer");
  if (held->is_index && is_never_negative(held)) return held;
  return width == 1 ? cast(held, DType::U8)
                    : bitcast(held, ir::unsigned_of_size(byte_size(stored)));
}

Expr Element::hold(Expr number, Rounding rounding) const {
  if (format) return held_float(number, *this, *format, rounding);
  if (number->dtype == DType::Bool && width == 1) return number;
  if (width == 64 && number->is_index) return number;
  if (width == 64 && known(number)) return index(number->number);
  if (width >= 8) {
    const bool keeps_bits =
        is_integer(number->dtype) && byte_size(number->dtype) == byte_size(stored);
    return keeps_bits ? bitcast(number, stored) : cast(number, stored);
  }
  const Expr low = both(cast(number, DType::I8), literal(DType::I8, (1 << width) - 1));
  return cast(low, stored);
}

Expr convert(Expr held, const Element& from, const Element& to, bool is_unsigned) {
  require<Unsupported>(from.is_complex == to.is_complex, "it mixes complex and real numbers");
  if (from.is_complex) return held;
  if (from.format) {
    if (!from.is_small_float() && to.format &&
        (to.stored == from.stored || to.stored == compute_type(from.stored))) {
      return held;
    }
    const Expr x = from.as_float(held);
    return to.hold(!to.format && is_unsigned && to.width >= 32
                       ? cast(x, ir::unsigned_of_size(to.width / 8))
                       : x);
  }
  return to.hold(is_unsigned ? from.as_unsigned(held) : from.as_signed(held));
}

}  // namespace ocl::mlir::linalg
