#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>

#include "ir/types.h"

namespace ocl::ir {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A host number with an IR type: the value of a constant or of a scalar kernel argument.
class Number {
 public:
  Number() = default;
  // NOLINTBEGIN(google-explicit-constructor): a C++ number is a Number
  Number(bool value) : bits_(value ? 1 : 0) {}
  Number(double value) : dtype_(DType::F64), bits_(std::bit_cast<int64_t>(value)) {}
  template <std::integral T>
  Number(T value)
      : dtype_(std::is_signed_v<T> ? DType::I64 : DType::U64), bits_(static_cast<int64_t>(value)) {}
  // NOLINTEND(google-explicit-constructor)

  static Number from_bits(DType dtype, int64_t bits) {
    Number number;
    number.dtype_ = dtype;
    number.bits_ = bits;
    return number;
  }

  static Number complex(double real, double imaginary) {
    Number number = from_bits(DType::C128, std::bit_cast<int64_t>(real));
    number.imaginary_ = imaginary;
    return number;
  }
  static Number lowest(DType dtype);   // -infinity for floats
  static Number highest(DType dtype);  // infinity for floats

  DType dtype() const { return dtype_; }
  // An integer's value, extended to 64 bits, or a float's or a real part's as the bits of a double.
  int64_t bits() const { return bits_; }
  Number real() const { return from_bits(part_type(dtype_), bits_); }
  Number imaginary() const { return Number(imaginary_).to(part_type(dtype_)); }
  bool equals(double value) const { return real().as_double() == value && imaginary_ == 0; }

  // This and `to` never drop an imaginary part: a complex number as a real one is Unsupported.
  double as_double() const;

  // Integers wrap. A narrow float keeps float32's precision until it reaches the device.
  Number to(DType dtype) const;

 private:
  DType dtype_ = DType::Bool;
  int64_t bits_ = 0;
  double imaginary_ = 0;
};

}  // namespace ocl::ir
