#pragma once

#include <cstdint>

namespace ocl {

// A binary floating-point type, such as f16 or f8E4M3FN.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  int bias;
  // IEEE's; no infinity, and all ones is NaN; no infinity, and what would be -0 is NaN; neither.
  enum class Specials : uint8_t { Ieee, OnlyNan, NanForMinusZero, None };
  Specials specials = Specials::Ieee;

  int width() const { return 1 + exponent_bits + fraction_bits; }
  // The first code that is no positive finite number.
  uint64_t first_special() const;
  // Rounds to nearest, ties to even.
  uint64_t encode(double value) const;
  double decode(uint64_t bits) const;
};

}  // namespace ocl
