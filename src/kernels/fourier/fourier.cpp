#include "kernels/fourier/fourier.h"

#include <bit>
#include <numbers>

#include "ir/math.h"
#include "kernels/fourier/stockham.h"
#include "kernels/loops/map.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Dims with_size(Dims sizes, size_t dim, int64_t size) {
  sizes[dim] = size;
  return sizes;
}

void multiply(const View& out, const View& a, const View& b, bool conjugates_b) {
  map(
      "fft_multiply",
      [](Access out, Value a, Value b, Value sign) {
        out.store(a * make_complex(real_part(b), imaginary_part(b) * sign));
      },
      write(out), read(a), read(b), Number(conjugates_b ? -1 : 1).to(part_type(out.dtype)));
}

// exp(+-pi i j^2 / length), where j counts from both ends. j^2 is reduced as an integer, as a float
// would lose the angle.
void make_chirp(const View& chirp, size_t dim, int64_t length, FourierDirection direction) {
  const double step = (direction == FourierDirection::Forward ? 1 : -1) * std::numbers::pi /
                      static_cast<double>(length);
  map(
      "fft_chirp",
      [](Access out, Value place, Value padded, Value length, Value step) {
        const Value j = cast(min(place, padded - place), DType::I64);
        const Value half_turn = cast(length, DType::I64);
        const Value steps = (j * j + half_turn) % (2 * half_turn) - half_turn;
        out.store(math::unit_at(cast_like(steps, step) * step));
      },
      write(chirp), coordinate(chirp.sizes, dim), chirp.sizes[dim], length,
      Number(step).to(part_type(chirp.dtype)));
}

// Bluestein's method: between two multiplications by a chirp, a transform is a convolution, which
// may be padded to a power of two.
void transform_by_convolution(const View& out, const View& in, size_t dim,
                              FourierDirection direction, double scale) {
  const int64_t length = in.sizes[dim];
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  const Dims line = with_size(Dims(in.rank(), 1), dim, padded);
  const Scratch chirp(in.device, in.dtype, line);
  const Scratch filter(in.device, in.dtype, line);
  make_chirp(chirp.view(), dim, length, direction);
  transform_by_radices(filter.view(), chirp.view(), dim, FourierDirection::Forward,
                       1 / static_cast<double>(padded));

  const Scratch memory(in.device, in.dtype, with_size(in.sizes, dim, padded));
  const View& signal = memory.view();
  const auto head = [&](const View& view) { return view.slice(dim, 0, length); };
  fill(signal, 0);
  multiply(head(signal), in, head(chirp.view()), true);
  transform_by_radices(signal, signal, dim, FourierDirection::Forward, 1);
  multiply(signal, signal, filter.view(), false);
  transform_by_radices(signal, signal, dim, FourierDirection::Inverse, scale);
  multiply(out, head(signal), head(chirp.view()), true);
}

}  // namespace

void fourier_transform(const View& out, const View& in, size_t dim, FourierDirection direction,
                       double scale) {
  (has_radices(in.sizes[dim]) ? transform_by_radices : transform_by_convolution)(out, in, dim,
                                                                                 direction, scale);
}

void fourier_transform_real(const View& out, const View& in, size_t dim, double scale) {
  const Scratch memory(in.device, out.dtype, in.sizes);
  const View& whole = memory.view();
  copy(whole, in);
  fourier_transform(whole, whole, dim, FourierDirection::Forward, scale);
  copy(out, whole.slice(dim, 0, out.sizes[dim]));
}

void invert_half_spectrum(const View& out, const View& in, size_t dim, double scale) {
  const Scratch memory(in.device, in.dtype, out.sizes);
  const View& whole = memory.view();
  map<Lanes::Scalar>(
      "fft_mirror",
      [](Access out, Value frequency, Value line, Value in, Value stride, Value length) {
        const Value mirrored = length - frequency;
        const Value z = load(in, line + min(frequency, mirrored) * stride);
        const Value imaginary = imaginary_part(select(mirrored < frequency, conjugate(z), z));
        // A frequency that is its own mirror image is real.
        out.store(make_complex(real_part(z),
                               select(eq(frequency, 0) | eq(frequency, mirrored), 0, imaginary)));
      },
      write(whole), coordinate(out.sizes, dim), line_starts(in, dim), in.buffer(), in.strides[dim],
      out.sizes[dim]);
  fourier_transform(whole, whole, dim, FourierDirection::Inverse, scale);
  copy(out, whole);
}

}  // namespace ocl::kernels
