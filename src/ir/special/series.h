#pragma once

#include <functional>
#include <limits>
#include <span>

#include "ir/expressions.h"

// What the special functions are built from. Their arguments are float32 or float64.
namespace ocl::ir::math {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

// The spacing of the floats of x's type above 1. Other types are Unsupported.
double epsilon_of(Value x);

// The sum of coefficient(k) x^k for k below `terms`.
Value power_series(Value x, int terms, const std::function<double(int k)>& coefficient);

// The sum of coefficients[k] T_k(t), for t from -1 to 1, less the last terms that t's type would
// not notice. Each table in this folder interpolates its function at 48 Chebyshev nodes, computed
// by mpmath to 30 digits, and ends where float64 stops noticing.
Value chebyshev_series(Value t, std::span<const double> coefficients);

// sin(pi x), exact at whole numbers however large.
Value sin_pi(Value x);

}  // namespace ocl::ir::math
