#include "ir/special/elementary.h"

#include <numbers>

#include "ir/iteration.h"
#include "ir/math.h"
#include "ir/special/series.h"
#include "support/error.h"

namespace ocl::ir::math {

Value sinc(Value x) {
  if (!is_complex(x.dtype())) return select(eq(x, 0), 1, sin_pi(x) / (std::numbers::pi * x));
  // Whole turns are taken out while that is exact.
  const Value within_turn = x - cast_like(2 * rint(real_part(x) / 2), x);
  return select(eq(x, 0), 1,
                sin(scaled(within_turn, std::numbers::pi)) / scaled(x, std::numbers::pi));
}

Value spherical_bessel_j0(Value x) { return select(eq(x, 0), 1, select(is_inf(x), 0, sin(x) / x)); }

Value entropy(Value x) { return select(x < 0, -kInfinity, select(eq(x, 0), 0, -x * log(x))); }
Value xlog1py(Value x, Value y) { return select(eq(x, 0) & ~is_nan(y), 0, x * log1p(y)); }

Value log2_add_exp2(Value a, Value b) {
  const Value rest = log1p(exp2(-fabs(a - b))) * std::numbers::log2e;
  return select(is_inf(a) & eq(a, b), a, maximum(a, b) + rest);
}

Value logit(Value p) { return log(p / (1.0 - p)); }

Value logit_backward(Value grad, Value p, Value low, Value high, Value outside) {
  return select((p < low) | (p > high), outside, grad / (p * (1.0 - p)));
}

// Euclid's algorithm, on unsigned numbers so that the lowest integer has a size too.
Value greatest_common_divisor(Value a, Value b) {
  require<Unsupported>(is_integer(a.dtype()), "only integers have divisors");
  const DType sizes = unsigned_of_size(byte_size(a.dtype()));
  const Values last = iterate(
      {bitcast(abs(a), sizes), bitcast(abs(b), sizes)},
      [](const Values& pair) { return ne(pair[1], 0); },
      [](const Values& pair) { return Values{pair[1], pair[0] % max(pair[1], 1)}; });
  return bitcast(last[0], a.dtype());
}

Value least_common_multiple(Value a, Value b) {
  const Value divisor = greatest_common_divisor(a, b);
  return abs(a / select(eq(divisor, 0), 1, divisor) * b);
}

}  // namespace ocl::ir::math
