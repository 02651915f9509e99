#pragma once

#include "graph/indices.h"
#include "ir/ieee.h"
#include "mlir/text/float_format.h"

namespace ocl::mlir::linalg {

using graph::Expr;
using graph::Exprs;
using ir::DType;
using ir::ieee::Rounding;

// How the values of a scalar type are held. Integers are signed, and whatever is narrower than a
// byte is its bits in one. A float of 8 bits or fewer is also held as its bits.
struct Element {
  // Of the type's elements. Unsupported if there is no way to hold them.
  explicit Element(const Type& type);

  DType stored;
  int width;
  std::optional<FloatFormat> format;
  std::string_view name;
  bool is_complex;

  bool is_small_float() const { return format && width <= 8; }
  Expr of_bits(uint64_t bits) const;
  Expr zero() const { return of_bits(0); }

  // These give a number to compute with, and take one back, rounding or wrapping it.
  Expr as_float(Expr held) const;
  Expr as_signed(Expr held) const;
  Expr as_unsigned(Expr held) const;
  Expr hold(Expr number, Rounding rounding = Rounding::NearestEven) const;
};

// As linalg's named operations convert their operands.
Expr convert(Expr held, const Element& from, const Element& to, bool is_unsigned = false);

// An operation of arith or math, or null if it is not known. `operand` is the type of its last.
Expr scalar_operation(std::string_view name, const Exprs& x, const Element& operand,
                      const Element& result, Rounding rounding = Rounding::NearestEven);
// complex.cpp. An operation is named without its dialect, and gives null if it is not known.
Expr complex_number(Expr real, Expr imaginary);
Expr complex_part(Expr held, bool is_imaginary);
Expr complex_operation(std::string_view name, const Exprs& x);

Expr comparison(const Operation& operation, Expr a, Expr b, const Element& operand);

}  // namespace ocl::mlir::linalg
