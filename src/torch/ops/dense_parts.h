#pragma once

#include "kernels/loops/multi_tensor.h"
#include "torch/tensors.h"

// Tensors as the parts of a multi-tensor kernel's calls.
namespace ocl::aten {

using kernels::DenseCall;
using kernels::DenseCalls;
using kernels::Part;

inline Part part_of(Part::Role role, const Tensor& tensor) {
  return {role, dtype_of(tensor.scalar_type()), address_of(tensor)};
}

// Whether the tensor is dense on `device`, with its elements in the order of the model's.
inline bool is_dense_like(const Tensor& tensor, const Tensor& model, c10::Device device) {
  if (!tensor.defined() || tensor.device() != device || tensor.layout() != at::kStrided ||
      tensor.is_neg() || !tensor.is_non_overlapping_and_dense() ||
      tensor.sizes() != model.sizes()) {
    return false;
  }
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1 && tensor.stride(dim) != model.stride(dim)) return false;
  }
  return true;
}

}  // namespace ocl::aten
