#include "kernels/fourier/butterfly.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "ir/math.h"

namespace ocl::kernels {

using namespace ir;

namespace {

Value times_minus_i(Value z) { return make_complex(imaginary_part(z), -real_part(z)); }

// Points at opposite places share their cosines and their sines.
Points transform_odd(const Points& x) {
  const size_t count = x.size();
  Points result(count, x[0]);
  for (size_t j = 1; j < count; ++j) result[0] = result[0] + x[j];
  for (size_t k = 1; k <= count / 2; ++k) {
    Value even = x[0];
    Value odd = x[0];
    for (size_t j = 1; j <= count / 2; ++j) {
      const double angle = angle_of(j * k, count);
      const Value term = math::scaled(x[j] - x[count - j], std::sin(angle));
      even = even + math::scaled(x[j] + x[count - j], std::cos(angle));
      odd = j == 1 ? term : odd + term;
    }
    result[k] = even + times_minus_i(odd);
    result[count - k] = even - times_minus_i(odd);
  }
  return result;
}

}  // namespace

double angle_of(size_t numerator, size_t denominator) {
  return 2 * std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator);
}

Points transform(const Points& x) {
  const size_t count = x.size();
  if (count % 2 == 1) return transform_odd(x);
  Points halves[2];
  for (size_t j = 0; j < count; ++j) halves[j % 2].push_back(x[j]);
  const Points even = transform(halves[0]);
  const Points odd = transform(halves[1]);
  Points result(count);
  for (size_t k = 0; k < count / 2; ++k) {
    const double angle = angle_of(k, count);
    Value turned = odd[k];
    if (4 * k == count) {
      turned = times_minus_i(turned);
    } else if (k > 0) {
      turned = turned * Number::complex(std::cos(angle), -std::sin(angle));
    }
    result[k] = even[k] + turned;
    result[k + count / 2] = even[k] - turned;
  }
  return result;
}

// Sines are slow, so most turns are products of two others.
void twiddle(Points& points, Value angle) {
  Points turns(points.size());
  for (size_t r = 1; r < points.size(); ++r) {
    const size_t high = std::bit_floor(r);
    turns[r] = r == high ? math::unit_at(angle * r) : turns[high] * turns[r - high];
    points[r] = points[r] * turns[r];
  }
}

}  // namespace ocl::kernels
