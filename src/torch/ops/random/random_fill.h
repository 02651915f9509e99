#pragma once

#include "torch/device/generator.h"
#include "torch/device/memory.h"
#include "torch/device/transfer.h"
#include "torch/ops/layers.h"

// Brings tensors of any layout to the random kernels, which take dense ones.
namespace ocl::aten::sampling {

using Generator = std::optional<at::Generator>;
using kernels::RandomStream;

// A dense tensor's elements, in the order of their memory.
inline View flat(const Tensor& dense) { return view(dense).with_layout({dense.numel()}, {1}); }

template <class Generate>
Tensor& fill_randomly(Tensor& self, const Generator& generator, const Generate& generate) {
  at::assert_no_internal_overlap(self);
  const Tensor dense =
      self.is_non_overlapping_and_dense() ? self : allocate(self.sizes(), self.options());
  generate(dense, next_stream(generator, self.device()));
  if (!dense.is_same(self)) copy_elements(self, dense);
  return self;
}

// `tensor` broadcast to the sizes of `dense`, and laid out as it is.
inline Tensor laid_out_like(const Tensor& dense, const Tensor& tensor) {
  if (tensor.sizes() == dense.sizes() && tensor.strides() == dense.strides()) return tensor;
  return at::empty_like(dense, tensor.scalar_type()).copy_(tensor);
}

}  // namespace ocl::aten::sampling
