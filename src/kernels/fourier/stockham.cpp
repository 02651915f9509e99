#include "kernels/fourier/stockham.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "ir/math.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Points = std::vector<Value>;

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

// Point r turns by r times the angle. Sines are slow, so most turns are products of two others.
void twiddle(Points& points, Value angle) {
  Points turns(points.size());
  for (size_t r = 1; r < points.size(); ++r) {
    const size_t high = std::bit_floor(r);
    turns[r] = r == high ? math::unit_at(angle * r) : turns[high] * turns[r - high];
    points[r] = points[r] * turns[r];
  }
}

// Joins `radix` transforms of length `done` into each longer one. The inverse transform is the
// forward one between two conjugations.
void run_pass(const View& out, const View& in, size_t dim, int64_t radix, int64_t done,
              FourierDirection direction, double scale) {
  const int64_t butterflies = in.sizes[dim] / radix;
  const View from = in.slice(dim, 0, butterflies).unflatten(dim, butterflies / done);
  View to = out.slice(dim, 0, butterflies).unflatten(dim, butterflies / done);
  to.strides[dim] *= radix;
  const auto real = [&](double value) { return Number(value).to(part_type(out.dtype)); };
  // A GPU's work-item has no registers for more than one butterfly.
  map_in(
      out.target().is_cpu() ? Lanes::Vector : Lanes::Scalar, "fft",
      [](Value to, Value from, Value frequency, Value out, Value in, Value out_step, Value in_step,
         Value angle_step, Value sign, Value scale, int64_t radix, bool is_first) {
        Points points;
        for (int64_t r = 0; r < radix; ++r) {
          const Value z = load(in, from + in_step * r);
          points.push_back(make_complex(real_part(z), imaginary_part(z) * sign));
        }
        if (!is_first) twiddle(points, cast_like(frequency, angle_step) * angle_step);
        points = transform(points);
        for (int64_t r = 0; r < radix; ++r) {
          store(out, to + out_step * r,
                make_complex(real_part(points[r]) * scale,
                             imaginary_part(points[r]) * (scale * sign)));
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
