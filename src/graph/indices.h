#pragma once

#include "graph/expression.h"

// Index arithmetic in a normal form, a polynomial, so that reshaping there and back leaves nothing.
namespace ocl::graph {

using Shape = Exprs;

inline Expr add(Expr a, Expr b) { return call("add", {a, b}); }
inline Expr subtract(Expr a, Expr b) { return call("subtract", {a, b}); }
inline Expr multiply(Expr a, Expr b) { return call("multiply", {a, b}); }
inline Expr floor_divide(Expr a, Expr b) { return call("floor_divide", {a, b}); }
inline Expr modulo(Expr a, Expr b) { return subtract(a, multiply(b, floor_divide(a, b))); }
inline Expr ceil_divide(Expr a, Expr b) { return floor_divide(add(a, subtract(b, index(1))), b); }
inline Expr is_within(Expr position, Expr extent) {
  return both(call("le", {index(0), position}), call("lt", {position, extent}));
}

// For `call`. Null if it has nothing simpler for these indices.
Expr index_function(std::string_view function, const Exprs& operands);
// False if that cannot be shown.
bool is_never_negative(Expr x);
// Of any 64-bit integer, an index within the extent.
Expr clamped(Expr position, Expr extent);

inline Exprs replaced(Exprs list, size_t dim, Expr item) {
  list.at(dim) = item;
  return list;
}

Expr count(const Shape& shape);
Exprs axes_of(const Shape& shape);
Expr flatten(const Exprs& position, const Shape& shape);
Exprs unflatten(Expr position, const Shape& shape);
// Of a size, if its symbols were of a common length.
inline double estimate(Expr size) { return static_cast<double>(size->guess); }

}  // namespace ocl::graph
