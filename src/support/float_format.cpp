#include "support/float_format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace ocl {

using Specials = FloatFormat::Specials;

uint64_t FloatFormat::first_special() const {
  const uint64_t sign_bit = uint64_t{1} << (width() - 1);
  if (specials == Specials::Ieee) return sign_bit - (uint64_t{1} << fraction_bits);
  return sign_bit - (specials == Specials::OnlyNan ? 1 : 0);
}

uint64_t FloatFormat::encode(double value) const {
  if (width() == 64) return std::bit_cast<uint64_t>(value);
  const uint64_t sign_bit = uint64_t{1} << (width() - 1);
  const uint64_t sign = std::signbit(value) ? sign_bit : 0;
  const uint64_t limit = first_special();
  if (std::isnan(value) && specials == Specials::Ieee) return sign_bit - 1;
  uint64_t size = limit;
  if (std::isfinite(value)) {
    const int exponent = std::max(value == 0 ? -bias : std::ilogb(value), 1 - bias);
    const double steps = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const auto below = static_cast<uint64_t>(exponent + bias - 1) << fraction_bits;
    size = std::min(limit, below + static_cast<uint64_t>(steps));
  }
  return size == 0 && specials == Specials::NanForMinusZero ? 0 : sign | size;
}

double FloatFormat::decode(uint64_t bits) const {
  if (width() == 64) return std::bit_cast<double>(bits);
  const uint64_t sign_bit = uint64_t{1} << (width() - 1);
  const uint64_t one = uint64_t{1} << fraction_bits;
  const uint64_t size = bits & (sign_bit - 1);
  const int exponent = static_cast<int>(size >> fraction_bits);
  double value = std::ldexp(static_cast<double>(size % one + (exponent == 0 ? 0 : one)),
                            std::max(exponent, 1) - bias - fraction_bits);
  if (specials == Specials::Ieee && size >= sign_bit - one) {
    value = size % one == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  } else if (size >= first_special() ||
             (specials == Specials::NanForMinusZero && bits == sign_bit)) {
    value = std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & sign_bit) != 0 ? -value : value;
}

}  // namespace ocl
