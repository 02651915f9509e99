#include "kernels/fourier/stockham.h"

#include "kernels/fourier/butterfly.h"
#include "kernels/fourier/wide_pass.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int64_t kRadices[] = {16, 8, 4, 2, 3, 5, 7, 11, 13};

// Empty if a larger prime remains.
Dims radices_of(int64_t length, bool has_wide_pass) {
  if (length == 1) return {1};
  Dims radices;
  for (; has_wide_pass && length % kWideRadix == 0; length /= kWideRadix)
    radices.push_back(kWideRadix);
  for (const int64_t radix : kRadices) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : Dims{};
}

// Joins `radix` transforms of length `done` into each longer one. The inverse transform is the
// forward one between two conjugations.
void run_pass(const View& out, const View& in, size_t dim, int64_t radix, int64_t done,
              FourierDirection direction, double scale) {
  const int64_t butterflies = in.sizes[dim] / radix;
  const View from = in.slice(dim, 0, butterflies).unflatten(dim, butterflies / done);
  View to = out.slice(dim, 0, butterflies).unflatten(dim, butterflies / done);
  to.strides[dim] *= radix;
  if (radix == kWideRadix) {
    return run_wide_pass({out, in, to, from, done * out.strides[dim], butterflies * in.strides[dim],
                          dim + 1, -angle_of(1, done * radix),
                          direction == FourierDirection::Inverse, scale});
  }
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

bool has_radices(int64_t length) { return !radices_of(length, false).empty(); }

void transform_by_radices(const View& out, const View& in, size_t dim, FourierDirection direction,
                          double scale) {
  const Dims radices = radices_of(in.sizes[dim], suits_wide_pass(in));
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
