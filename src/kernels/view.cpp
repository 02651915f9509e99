#include "kernels/view.h"

namespace ocl::kernels {

launch::Buffer View::buffer() const {
  int64_t extent = 1;
  for (size_t d = 0; d < rank(); ++d) {
    if (sizes[d] == 0) return {address, dtype, 0};
    extent += (sizes[d] - 1) * strides[d];
  }
  return {address, dtype, extent};
}

View View::with_layout(const Dims& new_sizes, const Dims& new_strides) const {
  return {device, address, dtype, new_sizes, new_strides};
}

View View::as(DType other) const { return {device, address, other, sizes, strides}; }

View View::unsqueeze(size_t dim) const {
  View result = *this;
  result.sizes.insert(dim, 1);
  result.strides.insert(dim, 0);
  return result;
}

View View::slice(size_t dim, int64_t first, int64_t length, int64_t step) const {
  View result = *this;
  result.address += first * strides[dim] * byte_size(dtype);
  result.sizes[dim] = length;
  result.strides[dim] *= step;
  return result;
}

View View::unflatten(size_t dim, int64_t parts) const {
  View result = *this;
  result.sizes[dim] /= parts;
  result.strides.insert(dim, result.sizes[dim] * strides[dim]);
  result.sizes.insert(dim, parts);
  return result;
}

View View::transposed(size_t a, size_t b) const {
  View result = *this;
  std::swap(result.sizes[a], result.sizes[b]);
  std::swap(result.strides[a], result.strides[b]);
  return result;
}

Dims contiguous_strides(const Dims& sizes) {
  Dims strides(sizes.size(), 1);
  for (size_t d = sizes.size(); d > 1; --d) strides[d - 2] = strides[d - 1] * sizes[d - 1];
  return strides;
}

Scratch::Scratch(int device, DType dtype, const Dims& sizes)
    : memory_(runtime::device(device), product(sizes) * byte_size(dtype)),
      view_{device, memory_.address(), dtype, sizes, contiguous_strides(sizes)} {}

}  // namespace ocl::kernels
