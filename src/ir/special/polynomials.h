#pragma once

#include "ir/expressions.h"

// Orthogonal polynomials. The degree is a float, and is truncated; a negative one gives 0.
namespace ocl::ir::math {

// The four kinds, which differ in their polynomial of degree 1.
enum class Chebyshev : uint8_t { T, U, V, W };
Value chebyshev(Chebyshev kind, Value x, Value degree);

Value hermite(Value x, Value degree);
Value probabilists_hermite(Value x, Value degree);
Value laguerre(Value x, Value degree);
Value legendre(Value x, Value degree);

}  // namespace ocl::ir::math
