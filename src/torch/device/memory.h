#pragma once

#include "torch/tensors.h"

namespace ocl::aten {

// at::empty and at::empty_strided without a dispatch. With no strides, `options` decide the layout.
Tensor allocate(IntArrayRef sizes, IntArrayRef strides, const at::TensorOptions& options);
inline Tensor allocate(IntArrayRef sizes, const at::TensorOptions& options) {
  return allocate(sizes, {}, options);
}

// Keeps as much of the contents as fits.
void resize_storage(const c10::Storage& storage, size_t bytes);

}  // namespace ocl::aten
