#pragma once

#include "kernels/loops/access.h"

namespace ocl::kernels {

struct Complex {
  Value real;
  Value imaginary;

  static Complex of_angle(Value angle) { return {cos(angle), sin(angle)}; }

  Complex operator+(const Complex& other) const {
    return {real + other.real, imaginary + other.imaginary};
  }
  Complex operator-(const Complex& other) const {
    return {real - other.real, imaginary - other.imaginary};
  }
  Complex operator*(const Complex& other) const {
    return {mul_add(real, other.real, -(imaginary * other.imaginary)),
            mul_add(real, other.imaginary, imaginary * other.real)};
  }
  Complex scaled(ir::Term factor) const { return {real * factor, imaginary * factor}; }
  Complex times_minus_i() const { return {imaginary, -real}; }
};

// Part 0 of a complex tensor is real, and part 1 imaginary.
inline View part_of(const View& complex, int64_t which) {
  const View part = complex.slice(complex.rank() - 1, which, 1);
  return part.with_layout({part.sizes.begin(), part.sizes.end() - 1},
                          {part.strides.begin(), part.strides.end() - 1});
}

inline OperandList read_parts(const View& complex) {
  return {read(part_of(complex, 0)), read(part_of(complex, 1))};
}
inline OperandList write_parts(const View& complex) {
  return {write(part_of(complex, 0)), write(part_of(complex, 1))};
}

inline Complex load_parts(Accesses parts) { return {parts[0].load(), parts[1].load()}; }
inline void store_parts(Accesses parts, const Complex& value) {
  parts[0].store(value.real);
  parts[1].store(value.imaginary);
}

}  // namespace ocl::kernels
