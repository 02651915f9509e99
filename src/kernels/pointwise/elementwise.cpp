#include "kernels/pointwise/elementwise.h"

#include <bit>

#include "kernels/loops/map.h"
#include "kernels/pointwise/transpose.h"

namespace ocl::kernels {

using namespace ir;

constexpr auto kCopy = [](Access to, Access from) { to.store(from.load_exact()); };

void elementwise(const char* name, ScalarFunction function, DType common, const View& out,
                 const OperandList& inputs) {
  map(
      name,
      [](Access out, Accesses inputs, ScalarFunction function, DType common) {
        Values values;
        for (int i = 0; i < inputs.count; ++i) {
          const Value value = inputs[i].load_exact();
          const bool is_scalar = inputs[i].kind() == Operand::Kind::Scalar;
          require<Unsupported>(is_complex(common) || !is_complex(value.dtype()),
                               "an input would lose its imaginary part");
          values.push_back(widen(is_scalar ? value : cast(value, common)));
        }
        out.store(function(values));
      },
      write(out), inputs, function, common);
}

void copy(const View& destination, const View& source) {
  const bool converts = destination.dtype != source.dtype;
  const Operand to = write(converts ? destination : destination.bits());
  const Operand from = read(converts ? source : source.bits());
  if (converts || !copy_in_tiles(to, from)) map("copy", kCopy, to, from);
}

Operand scalar_bits(Number value, DType dtype) {
  value = value.to(dtype);
  // The device rounds a narrow float.
  if (is_narrow_float(dtype) || is_complex(bits_type(dtype))) return scalar(value);
  const auto float_bits = [](Number part) -> uint64_t {
    return std::bit_cast<uint32_t>(static_cast<float>(part.as_double()));
  };
  if (dtype == DType::F32) value = float_bits(value);
  if (dtype == DType::C64) value = float_bits(value.real()) | float_bits(value.imaginary()) << 32;
  return scalar(Number(value.bits()).to(unsigned_of_size(byte_size(dtype))));
}

void fill(const View& destination, Number value) {
  map(
      "fill", [](Access to, Access value) { to.store(bitcast(value.load_exact(), to.dtype())); },
      write(destination.bits()), scalar_bits(value, destination.dtype));
}

void arange(const View& out, Number start, Number step) {
  map(
      "arange",
      [](Access out, Value i, Value start, Value step) {
        out.store(mul_add(cast_like(i, step), step, start));
      },
      write(out), offsets(out.sizes, contiguous_strides(out.sizes)), start, step);
}

void flip(const View& out, const View& in, DimSet flipped) {
  Operand backwards = read(in.bits());
  for (size_t dim = 0; dim < in.rank(); ++dim) {
    if (!flipped[dim]) continue;
    backwards.first += (in.sizes[dim] - 1) * in.strides[dim];
    backwards.strides[dim] = -in.strides[dim];
  }
  map("flip", kCopy, write(out.bits()), backwards);
}

void keep_triangle(const View& out, const View& in, Triangle triangle, int64_t diagonal) {
  const int64_t rows = out.sizes[out.rank() - 2];
  const int64_t columns = out.sizes.back();
  const int64_t sign = triangle == Triangle::Upper ? 1 : -1;
  const Operand distance =
      offsets({rows, columns}, {-sign, sign}, -sign * std::clamp(diagonal, -rows, columns));
  map(
      "triangle",
      [](Access out, Value x, Value distance) { out.store(select(distance >= 0, x, 0)); },
      write(out.bits()), read(in.bits()), distance);
}

}  // namespace ocl::kernels
