#include "ir/activations.h"
#include "torch/device/memory.h"
#include "torch/ops/layers.h"

// Activations whose gate or slope is a tensor.
namespace ocl::aten {
namespace {

using namespace at::meta;
namespace math = ir::math;

Tensor half(const Tensor& tensor, int64_t dim, int which) {
  TORCH_CHECK(tensor.dim() > 0, "glu does not support 0-dimensional tensors");
  TORCH_CHECK(tensor.size(dim) % 2 == 0, "Halving dimension must be even, but dimension ",
              wrap_dim(dim, tensor), " is size ", tensor.size(dim));
  return tensor.narrow(dim, which * (tensor.size(dim) / 2), tensor.size(dim) / 2);
}

Value gated(Value x, Value gate) { return x * math::sigmoid(gate); }

void glu(const Tensor& out, const Tensor& self, int64_t dim) {
  run_on_floats("glu", gated, out, half(self, dim, 0), half(self, dim, 1));
}

Tensor glu_backward(const Tensor& grad, const Tensor& self, int64_t dim) {
  const Tensor x = half(self, dim, 0);
  const Tensor gate = half(self, dim, 1);
  check_gradient(grad, x.sizes(), self);
  Tensor grad_in = allocate(self.sizes(), self.options());
  run_on_floats("glu_backward", gated, half(grad_in, dim, 0), grad, gate);
  run_on_floats(
      "glu_backward",
      [](Value grad, Value x, Value gate) {
        return math::sigmoid_backward(grad * x, math::sigmoid(gate));
      },
      half(grad_in, dim, 1), grad, x, gate);
  return grad_in;
}

Value scaled_unless_positive(Value y, Value x, Value slope) { return select(x > 0, y, slope * y); }

Tensor prelu(const Tensor& self, const Tensor& slope) {
  check_same_dtype("prelu", self, slope);
  Tensor out = at::empty_like(self);
  run_on_floats("prelu", scaled_unless_positive, out, self, self, slope.expand_as(self));
  return out;
}

std::tuple<Tensor, Tensor> prelu_backward(const Tensor& grad, const Tensor& self,
                                          const Tensor& slope) {
  check_gradient(grad, self.sizes(), self);
  const Tensor grad_in = at::empty_like(self);
  const Tensor grad_slope = at::empty_like(self);
  run_on_floats("prelu_backward", scaled_unless_positive, grad_in, grad, self,
                slope.expand_as(self));
  run_on_floats(
      "prelu_backward", [](Value grad, Value x) { return select(x > 0, 0, x * grad); }, grad_slope,
      grad, self);
  return {grad_in, grad_slope};
}

using Bound = const Scalar&;
using Generator = std::optional<at::Generator>;

// NOLINTBEGIN(performance-unnecessary-value-param): the operators' own signatures
Tensor rrelu(const Tensor& self, Tensor& noise, Bound lower, Bound upper, bool training,
             Generator generator) {
  require_floats(self);
  TORCH_CHECK(self.sizes() == noise.sizes(),
              "noise tensor shape must match self tensor shape. Got self.shape = ", self.sizes(),
              " noise.shape = ", noise.sizes());
  if (!training) return at::leaky_relu(self, (lower.toDouble() + upper.toDouble()) / 2);
  noise.uniform_(lower.toDouble(), upper.toDouble(), generator);
  run_on_floats(
      "rrelu", [](Value x, Value slope) { return select(x <= 0, slope, 1); }, noise, self, noise);
  return self * noise;
}

Tensor& rrelu_in_place(Tensor& self, Tensor& noise, Bound lower, Bound upper, bool training,
                       Generator generator) {
  return self.copy_(rrelu(self, noise, lower, upper, training, generator));
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_glu>("glu", glu);
  add_with_out_form<glu_backward>(table, "glu_backward");
  table.add("_prelu_kernel", prelu);
  table.add("_prelu_kernel_backward", prelu_backward);
  add_with_out_form<rrelu>(table, "rrelu_with_noise");
  table.add("rrelu_with_noise_", rrelu_in_place);
}

}  // namespace ocl::aten
