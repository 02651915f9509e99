#include "ir/special/series.h"

#include <cmath>
#include <numbers>

#include "support/error.h"

namespace ocl::ir::math {

double epsilon_of(Value x) {
  require<Unsupported>(is_float(x.dtype()), "this function is not defined for {}",
                       name_of(x.dtype()));
  return x.dtype() == DType::F64 ? 0x1p-52 : 0x1p-23;
}

Value power_series(Value x, int terms, const std::function<double(int k)>& coefficient) {
  Value sum = like(x, coefficient(terms - 1));
  for (int k = terms - 2; k >= 0; --k) sum = mul_add(sum, x, coefficient(k));
  return sum;
}

// Clenshaw's recurrence.
Value chebyshev_series(Value t, std::span<const double> coefficients) {
  size_t last = coefficients.size() - 1;
  while (last > 1 && std::abs(coefficients[last]) < epsilon_of(t) / 32) --last;
  Value next = like(t, 0);
  Value sum = like(t, coefficients[last]);
  for (size_t k = last - 1; k > 0; --k) {
    const Value earlier = mul_add(t + t, sum, coefficients[k] - next);
    next = sum;
    sum = earlier;
  }
  return mul_add(t, sum, -next) + coefficients[0];
}

Value sin_pi(Value x) {
  const Value whole = rint(x);
  const Value sine = sin(std::numbers::pi * (x - whole));
  return select(eq(whole, 2 * rint(0.5 * whole)), sine, -sine);
}

}  // namespace ocl::ir::math
