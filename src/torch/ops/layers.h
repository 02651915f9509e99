#pragma once

#include "kernels/pointwise/elementwise.h"
#include "torch/ops/composed.h"

// What the operators of neural-network layers share.
namespace ocl::aten {

// Channels stay last in a batch of images that have `rank` dimensions each.
inline at::TensorOptions laid_out_as(const Tensor& self, int64_t rank) {
  return self.options().memory_format(self.dim() == rank + 2 ? self.suggest_memory_format()
                                                             : at::MemoryFormat::Contiguous);
}

// Other types take the fallback, which also raises PyTorch's error for them.
inline void require_floats(const Tensor& tensor) {
  require<Unsupported>(ir::is_float(dtype_of(tensor.scalar_type())),
                       "it has kernels for floats only");
}

template <class... Inputs>
void run_on_floats(const char* name, kernels::ScalarFunction function, const Tensor& out,
                   const Inputs&... inputs) {
  require_floats(out);
  kernels::elementwise(name, function, dtype_of(out.scalar_type()), view(out),
                       {kernels::read(view(inputs))...});
}

inline void check_gradient(const Tensor& grad, IntArrayRef sizes, const Tensor& self) {
  TORCH_CHECK(grad.sizes() == sizes, "Expected grad_output of size ", sizes, ", but got ",
              grad.sizes());
  check_same_dtype("backward", grad, self);
}

}  // namespace ocl::aten
