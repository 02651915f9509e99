#include "kernels/pointwise/complex.h"

#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {

using namespace ir;

View real_parts(const View& complex) {
  View parts = complex.as(part_type(complex.dtype));
  for (int64_t& stride : parts.strides) stride *= 2;
  return parts;
}

View imaginary_parts(const View& complex) {
  View parts = real_parts(complex);
  parts.address += byte_size(parts.dtype);
  return parts;
}

void copy_conjugate(const View& out, const View& in) {
  if (is_complex(in.dtype)) return elementwise("conj", conjugate, in.dtype, out, {read(in)});
  if (out.address != in.address) copy(out, in);
}

}  // namespace ocl::kernels
