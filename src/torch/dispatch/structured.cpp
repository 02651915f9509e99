#include "torch/dispatch/structured.h"

#include "torch/device/memory.h"

namespace ocl::aten {

void Outputs::prepare(size_t index, IntArrayRef sizes, IntArrayRef strides,
                      const at::TensorOptions& options) {
  if (form_ == Form::Functional) {
    TORCH_CHECK(
        options.device().type() == kOcl,
        "Expected all tensors to be on the same device, but found at least two devices, ocl "
        "and ",
        options.device(), "!");
    made_[index] = allocate(sizes, strides, options);
    return;
  }
  const Tensor& out = *given_[index];
  TORCH_CHECK(options.dtype() == out.dtype(), "Expected out tensor to have dtype ", options.dtype(),
              ", but got ", out.dtype(), " instead");
  TORCH_CHECK(options.device() == out.device(), "Expected out tensor to have device ",
              options.device(), ", but got ", out.device(), " instead");
  if (form_ == Form::InPlace) {
    TORCH_CHECK(sizes == out.sizes(), "Bad in-place call: input tensor size ", out.sizes(),
                " and output tensor size ", sizes, " should match");
  } else if (at::native::resize_output(out, sizes)) {
    if (!strides.empty()) {
      out.as_strided_(sizes, strides);
    } else if (const auto format = options.memory_format_opt()) {
      out.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    }
  }
}

}  // namespace ocl::aten
