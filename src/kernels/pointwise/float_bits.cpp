#include "kernels/pointwise/float_bits.h"

#include "ir/float_bits.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {

using namespace ir;

void next_after(const View& out, const View& from, const View& toward) {
  map(
      "nextafter",
      [](Access out, Value a, Value b, DType dtype) { out.store(next_bits_after(a, b, dtype)); },
      write(out.bits()), read(from.bits()), read(toward.bits()), out.dtype);
}

void split_exponent(const View& mantissa, const View& exponent, const View& in) {
  map(
      "frexp",
      [](Access mantissa, Access exponent, Value bits, DType dtype) {
        const SplitBits parts = split_bits(bits, dtype);
        mantissa.store(parts.mantissa);
        exponent.store(parts.exponent);
      },
      write(mantissa.bits()), write(exponent), read(in.bits()), in.dtype);
}

}  // namespace ocl::kernels
