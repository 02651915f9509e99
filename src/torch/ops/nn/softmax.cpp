#include "kernels/nn/softmax.h"

#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::Softmax;

template <Softmax kKind>
void softmax(const Tensor& out, const Tensor& self, int64_t dim, bool /*half_to_float*/) {
  kernels::softmax(kKind, view(out), view(self), wrap_dim(dim, self));
}

template <Softmax kKind>
void softmax_backward(const Tensor& grad_in, const Tensor& grad_out, const Tensor& out, int64_t dim,
                      ScalarType /*input_type*/) {
  kernels::softmax_backward(kKind, view(grad_in), view(grad_out), view(out), wrap_dim(dim, out));
}

Tensor safe_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  const Tensor in = dtype ? self.to(*dtype) : self;
  Tensor out = allocate(in.sizes(), in.options());
  softmax<Softmax::Safe>(out, in, dim, false);
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured__softmax>("_softmax", softmax<Softmax::Plain>);
  table.structured<structured__log_softmax>("_log_softmax", softmax<Softmax::Log>);
  table.add("_safe_softmax", safe_softmax);
  table.structured<structured__softmax_backward_data>("_softmax_backward_data",
                                                      softmax_backward<Softmax::Plain>);
  table.structured<structured__log_softmax_backward_data>("_log_softmax_backward_data",
                                                          softmax_backward<Softmax::Log>);
}

}  // namespace ocl::aten
