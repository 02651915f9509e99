#include "kernels/fourier/stockham.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/fourier/complex.h"
#include "kernels/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Points = std::vector<Complex>;

constexpr int64_t kRadices[] = {16, 8, 4, 2, 3, 5, 7, 11, 13};
constexpr double kTurn = 2 * std::numbers::pi;

// Empty if a larger prime remains.
Dims radices_of(int64_t length) {
  if (length == 1) return {1};
  Dims radices;
  for (const int64_t radix : kRadices) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : Dims{};
}

double angle_of(size_t numerator, size_t denominator) {
  return kTurn * static_cast<double>(numerator) / static_cast<double>(denominator);
}

// Points at opposite places share their cosines and their sines.
Points transform_odd(const Points& x) {
  const size_t count = x.size();
  Points result(count, x[0]);
  for (size_t j = 1; j < count; ++j) result[0] = result[0] + x[j];
  for (size_t k = 1; k <= count / 2; ++k) {
    Complex even = x[0];
    Complex odd = x[0];
    for (size_t j = 1; j <= count / 2; ++j) {
      const double angle = angle_of(j * k, count);
      const Complex term = (x[j] - x[count - j]).scaled(std::sin(angle));
      even = even + (x[j] + x[count - j]).scaled(std::cos(angle));
      odd = j == 1 ? term : odd + term;
    }
    result[k] = even + odd.times_minus_i();
    result[count - k] = even - odd.times_minus_i();
  }
  return result;
}

// The forward transform of a few points, in registers.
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
    Complex turned = odd[k];
    if (4 * k == count) {
      turned = turned.times_minus_i();
    } else if (k > 0) {
      turned =
          turned * Complex{like(turned.real, std::cos(angle)), like(turned.real, -std::sin(angle))};
    }
    result[k] = even[k] + turned;
    result[k + count / 2] = even[k] - turned;
  }
  return result;
}

// Point r turns by r times the angle. Sines are slow, so most turns are products of two others.
void twiddle(Points& points, Value angle) {
  Points turns(points.size());
  for (size_t r = 1; r < points.size(); ++r) {
    const size_t high = std::bit_floor(r);
    turns[r] = r == high ? Complex::of_angle(angle * r) : turns[high] * turns[r - high];
    points[r] = points[r] * turns[r];
  }
}

// Joins `radix` transforms of length `done` into each longer one. The inverse transform is the
// forward one between two conjugations.
void run_pass(const View& out, const View& in, size_t dim, int64_t radix, int64_t done,
              FourierDirection direction, double scale) {
  const int64_t butterflies = in.sizes[dim] / radix;
  const View from = part_of(in, 0).slice(dim, 0, butterflies).unflatten(dim, butterflies / done);
  View to = part_of(out, 0).slice(dim, 0, butterflies).unflatten(dim, butterflies / done);
  to.strides[dim] *= radix;
  const auto real = [&](double value) { return Number(value).to(out.dtype); };
  map<Lanes::Scalar>(
      "fft",
      [](Value to, Value from, Value frequency, Value out, Value in, Value out_step, Value in_step,
         Value angle_step, Value sign, Value scale, int64_t radix, bool is_first) {
        Points points;
        for (int64_t r = 0; r < radix; ++r) {
          const Value pair = load_run(in, from + in_step * r, 2, true);
          points.push_back({lane(pair, 0), lane(pair, 1) * sign});
        }
        if (!is_first) twiddle(points, cast_like(frequency, angle_step) * angle_step);
        points = transform(points);
        for (int64_t r = 0; r < radix; ++r) {
          store_run(out, to + out_step * r,
                    pack({points[r].real * scale, points[r].imaginary * (scale * sign)}), true);
        }
      },
      on_device(out.device, offsets(to.sizes, to.strides)), offsets(from.sizes, from.strides),
      coordinate(from.sizes, dim + 1), out.buffer(), in.buffer(), done * out.strides[dim],
      butterflies * in.strides[dim], real(-angle_of(1, done * radix)),
      real(direction == FourierDirection::Forward ? 1 : -1), real(scale), launch::Constant{radix},
      done == 1);
}

}  // namespace

bool has_radices(int64_t length) { return !radices_of(length).empty(); }

void transform_by_radices(const View& out, const View& in, size_t dim, FourierDirection direction,
                          double scale) {
  const Dims radices = radices_of(in.sizes[dim]);
  std::optional<Scratch> spares[2];
  const View* from = &in;
  int64_t done = 1;
  for (size_t i = 0; i + 1 < radices.size(); done *= radices[i++]) {
    std::optional<Scratch>& spare = spares[i % 2];
    const View& to = (spare ? *spare : spare.emplace(out.device, out.dtype, out.sizes)).view();
    run_pass(to, *std::exchange(from, &to), dim, radices[i], done, direction, 1);
  }
  run_pass(out, *from, dim, radices.back(), done, direction, scale);
}

}  // namespace ocl::kernels
