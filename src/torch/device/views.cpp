#include "torch/tensors.h"

// Operators that touch only a tensor's metadata. PyTorch's own implementations serve any device.
namespace ocl::aten {
namespace {

// Module.to() keeps a parameter's identity, and so keeps tied weights tied, only if this says yes.
// PyTorch's own answer knows only the devices in its tree.
bool has_compatible_shallow_copy_type(const Tensor& self, const Tensor& from) {
  const auto is_dense = [](const Tensor& tensor) {
    return tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested() &&
           (tensor.is_privateuseone() || tensor.is_cpu() || tensor.is_cuda());
  };
  return (is_dense(self) && is_dense(from)) ||
         at::native::_has_compatible_shallow_copy_type(self, from);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("unfold", at::native::unfold);
  library.impl("view_as_real", at::native::view_as_real);
  library.impl("view_as_complex", at::native::view_as_complex);
  library.impl("is_set_to", at::native::is_set_to);
  library.impl("_has_compatible_shallow_copy_type", has_compatible_shallow_copy_type);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("_has_compatible_shallow_copy_type", has_compatible_shallow_copy_type);
}

}  // namespace ocl::aten
