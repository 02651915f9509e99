#include "ir/activations.h"

#include "ir/math.h"
#include "torch/dispatch/pointwise_table.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
namespace math = ir::math;

bool is_tanh(std::string_view approximation) {
  TORCH_CHECK(approximation == "none" || approximation == "tanh",
              "approximate argument must be either none or tanh.");
  return approximation == "tanh";
}

void gelu(const Pointwise& run, const Tensor& x, std::string_view approximation) {
  run(is_tanh(approximation) ? math::gelu_tanh : math::gelu, x);
}

void gelu_backward(const Pointwise& run, const Tensor& grad, const Tensor& x,
                   std::string_view approximation) {
  run(is_tanh(approximation) ? math::gelu_tanh_backward : math::gelu_backward, grad, x);
}

void leaky_relu_backward(const Pointwise& run, const Tensor& grad, const Tensor& x,
                         const Scalar& slope, bool /*x_is_result*/) {
  run(math::leaky_relu_backward, grad, x, slope);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  using Bound = const Scalar&;
  PointwiseTable table(library);
  table.row<UnaryMeta<>>("relu", math::relu);
  table.row<structured_threshold>("threshold", math::threshold);
  table.row<structured_threshold_backward>("threshold_backward", math::threshold_backward);
  table.row<structured_leaky_relu>("leaky_relu", math::leaky_relu);
  table.choice<structured_leaky_relu_backward>("leaky_relu_backward", leaky_relu_backward);
  table.row<UnaryMeta<Bound, Bound>>("hardtanh", math::clamp);
  table.row<BinaryMeta<Bound, Bound>>("hardtanh_backward", math::hardtanh_backward);

  table.row<structured_sigmoid>("sigmoid", math::sigmoid);
  table.row<structured_sigmoid_backward>("sigmoid_backward", math::sigmoid_backward);
  table.row<structured_tanh_backward>("tanh_backward", math::tanh_backward);
  table.row<structured_silu>("silu", math::silu);
  table.row<structured_silu_backward>("silu_backward", math::silu_backward);
  table.choice<structured_gelu>("gelu", gelu);
  table.choice<structured_gelu_backward>("gelu_backward", gelu_backward);
  table.row<structured_softshrink>("softshrink", math::softshrink);
  table.row<structured_hardsigmoid>("hardsigmoid", math::hardsigmoid);
  table.row<structured_hardsigmoid_backward>("hardsigmoid_backward", math::hardsigmoid_backward);
  table.row<structured_softplus>("softplus", math::softplus);
  table.row<structured_softplus_backward>("softplus_backward", math::softplus_backward);
}

}  // namespace ocl::aten
