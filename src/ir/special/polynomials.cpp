#include "ir/special/polynomials.h"

#include "ir/iteration.h"
#include "ir/math.h"
#include "ir/special/series.h"

namespace ocl::ir::math {
namespace {

// Up to this degree the recurrence is quicker than the trigonometric form, and as exact.
constexpr int kLowDegree = 8;

// An infinite degree, NaN, and one that int64 cannot hold count as negative, as on the CPU.
Value whole_degree(Value degree) { return select(fabs(degree) < 0x1p63, ir::trunc(degree), -1); }

// `next` makes the polynomial of degree k + 1 from those of degrees k and k - 1.
Value recur(Value n, Value first, const std::function<Value(Value k, Value, Value)>& next) {
  const Value last = cast(n, DType::I64);
  const Value result = iterate(
      {first, like(n, 1), like(last, 1)},
      [&](const Values& state) { return (state[2] < last) & ~is_nan(state[0]); },
      [&](const Values& state) {
        return Values{next(cast_like(state[2], n), state[0], state[1]), state[0], state[2] + 1};
      })[0];
  return select(n < 0, 0, select(eq(n, 0), 1, result));
}

Value sign_to_the(Value x, Value n) { return select((x < 0) & ne(n % 2, 0), -1, like(x + n, 1)); }

Value hermite_with(int scale, Value x, Value degree) {
  const Value n = whole_degree(degree);
  const int overflows_beyond = x.dtype() == DType::F64 ? 512 : 128;  // PyTorch's limits
  const Value result =
      recur(min(n, overflows_beyond), scale * x,
            [&](Value k, Value p, Value before) { return scale * (x * p - k * before); });
  return select(n > overflows_beyond, kNotANumber, result);
}

}  // namespace

// Every kind is T(n) + excess U(n - 1), where `excess` is what its first polynomial has beyond x.
Value chebyshev(Chebyshev kind, Value x, Value degree) {
  const Value excess = kind == Chebyshev::T   ? like(x, 0)
                       : kind == Chebyshev::U ? x
                                              : x + (kind == Chebyshev::V ? -1 : 1);
  const Value n = whole_degree(degree);
  const Value is_trigonometric = (n > kLowDegree) & (fabs(x) <= 1);
  const Value recurred = recur(select(is_trigonometric, 0, n), x + excess,
                               [&](Value, Value p, Value before) { return 2 * x * p - before; });
  const Value angle = acos(fabs(x));
  const Value second_kind = select(eq(fabs(x), 1), n, sin(n * angle) / sin(angle));
  const Value mirrored = cos(n * angle) + select(x < 0, -excess, excess) * second_kind;
  return select(is_trigonometric, sign_to_the(x, n) * mirrored, recurred);
}

Value hermite(Value x, Value degree) { return hermite_with(2, x, degree); }
Value probabilists_hermite(Value x, Value degree) { return hermite_with(1, x, degree); }

Value laguerre(Value x, Value degree) {
  const Value n = whole_degree(degree);
  return recur(select(eq(x, 0), min(n, 0), n), 1 - x, [&](Value k, Value p, Value before) {
    return ((2 * k + (1 - x)) * p - k * before) / (k + 1);
  });
}

Value legendre(Value x, Value degree) {
  const Value n = whole_degree(degree);
  const Value at_an_end = eq(fabs(x), 1) & (n > 1);
  return recur(select(at_an_end, n % 2, n), x, [&](Value k, Value p, Value before) {
    return ((2 * k + 1) * x * p - k * before) / (k + 1);
  });
}

}  // namespace ocl::ir::math
