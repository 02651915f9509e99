#include "ir/special/normal.h"

#include <numbers>

#include "ir/math.h"
#include "ir/special/series.h"

namespace ocl::ir::math {
namespace {

using std::numbers::sqrt2;

// (x + 1) exp(x^2) erfc(x) at t = (x - 4) / (x + 4).
constexpr double kScaledErfc[] = {7.3779249711555317e-1,
                                  -2.1817361893805362e-1,
                                  4.9503721225762784e-2,
                                  -2.572698228063371e-3,
                                  -4.193339501765898e-3,
                                  2.573288148506926e-3,
                                  -9.54537878646794e-4,
                                  2.60475747532944e-4,
                                  -5.3142109585008e-5,
                                  7.433019050177e-6,
                                  -4.31060013596e-7,
                                  -8.6667844619e-8,
                                  2.4441299316e-8,
                                  -1.395817933e-9,
                                  -4.62925793e-10,
                                  9.1584321e-11,
                                  4.099661e-12,
                                  -3.107093e-12,
                                  1.08592e-13,
                                  9.3156e-14,
                                  -8.660e-15,
                                  -2.822e-15,
                                  4.04e-16,
                                  9.3e-17};

// With w = -log(1 - y^2): erfinv(y) / y at t = w / 2 - 1, and erfinv(y) / sqrt(w) at
// t = (log(w) - 4) / 2.625.
constexpr double kInverseCentre[] = {1.3744818145497262,
                                     4.8955407172250603e-1,
                                     -2.347420571202633e-3,
                                     -3.297153115578323e-3,
                                     3.77169957258220e-4,
                                     1.8762716918322e-5,
                                     -8.674828692861e-6,
                                     4.31671427597e-7,
                                     1.30743446495e-7,
                                     -1.9980651609e-8,
                                     -8.88728447e-10,
                                     4.80290474e-10,
                                     -2.3059273e-11,
                                     -7.870950e-12,
                                     1.147055e-12,
                                     6.5106e-14,
                                     -2.9400e-14,
                                     1.148e-15,
                                     5.18e-16,
                                     -6.8e-17};
constexpr double kInverseTail[] = {9.7016436000050077e-1,
                                   3.8160251775481963e-2,
                                   -1.1837008677109965e-2,
                                   9.04243349656184e-4,
                                   8.11294999897107e-4,
                                   -4.04863349298835e-4,
                                   8.6812223974344e-5,
                                   3.853683914830e-6,
                                   -1.2315457919775e-5,
                                   6.582551753015e-6,
                                   -2.277472668348e-6,
                                   3.73375178350e-7,
                                   2.05400414275e-7,
                                   -2.41972653356e-7,
                                   1.32808101761e-7,
                                   -3.7390292426e-8,
                                   -7.841257875e-9,
                                   1.6213858426e-8,
                                   -9.689068821e-9,
                                   2.363165392e-9,
                                   1.126686166e-9,
                                   -1.484180678e-9,
                                   6.94007758e-10,
                                   -3.1622907e-11,
                                   -1.85782488e-10,
                                   1.31576376e-10,
                                   -2.9188358e-11,
                                   -2.1085514e-11,
                                   2.1919597e-11,
                                   -7.009628e-12,
                                   -2.439898e-12,
                                   3.560630e-12,
                                   -1.308425e-12,
                                   -3.48002e-13,
                                   5.94061e-13,
                                   -2.16186e-13,
                                   -6.8271e-14,
                                   1.03172e-13,
                                   -3.1998e-14,
                                   -1.6189e-14,
                                   1.8270e-14,
                                   -3.900e-15,
                                   -3.936e-15,
                                   3.152e-15,
                                   -2.44e-16,
                                   -8.74e-16,
                                   4.69e-16};

Value scaled_erfc_of_size(Value x) {
  return chebyshev_series(1 - 8.0 / (fabs(x) + 4), kScaledErfc) / (fabs(x) + 1);
}

// The caller gives 1 - y^2, as it may know that better than y does.
Value inverse_erf(Value y, Value complement) {
  const Value w = -log(complement);
  const Value centre = y * chebyshev_series(0.5 * w - 1, kInverseCentre);
  const Value tail = sqrt(w) * chebyshev_series((log(w) - 4) / 2.625, kInverseTail);
  return select(w < 4, centre, copysign(select(is_inf(w), w, tail), y));
}

}  // namespace

Value scaled_erfc(Value x) {
  const Value positive = scaled_erfc_of_size(x);
  return select(x < 0, 2 * exp(x * x) - positive, positive);
}

Value inverse_erf(Value y) { return inverse_erf(y, (1.0 - y) * (1 + y)); }
Value normal_quantile(Value p) { return sqrt2 * inverse_erf(2 * p - 1.0, 4 * p * (1 - p)); }

Value log_normal_cdf(Value x) {
  const Value scaled_tail = 0.5 * scaled_erfc_of_size(x / sqrt2);
  const Value exponent = -0.5 * x * x;
  return select(x < 0, log(scaled_tail) + exponent, log1p(-scaled_tail * exp(exponent)));
}

}  // namespace ocl::ir::math
