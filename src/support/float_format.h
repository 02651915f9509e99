#pragma once

#include <array>
#include <cstdint>
#include <string_view>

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

struct NamedFloatFormat {
  std::string_view name;  // MLIR's
  FloatFormat format;
};

inline constexpr FloatFormat kFloat8E5m2 = {5, 2, 15};
inline constexpr FloatFormat kFloat8E4m3 = {4, 3, 7, FloatFormat::Specials::OnlyNan};
inline constexpr FloatFormat kFloat8E5m2Fnuz = {5, 2, 16, FloatFormat::Specials::NanForMinusZero};
inline constexpr FloatFormat kFloat8E4m3Fnuz = {4, 3, 8, FloatFormat::Specials::NanForMinusZero};

inline constexpr std::array<NamedFloatFormat, 8> kFloatFormats = {{
    {"f64", {11, 52, 1023}},
    {"f32", {8, 23, 127}},
    {"f16", {5, 10, 15}},
    {"bf16", {8, 7, 127}},
    {"f8E5M2", kFloat8E5m2},
    {"f8E4M3FN", kFloat8E4m3},
    {"f8E5M2FNUZ", kFloat8E5m2Fnuz},
    {"f8E4M3FNUZ", kFloat8E4m3Fnuz},
}};

}  // namespace ocl
