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

void elu_backward(const Pointwise& run, const Tensor& grad, const Scalar& alpha,
                  const Scalar& scale, const Scalar& input_scale, bool is_result, const Tensor& x) {
  run(is_result ? math::elu_backward_from_result : math::elu_backward, grad, x, alpha, scale,
      input_scale);
}

// The second result is room for what the CPU's backward pass needs. Ours needs nothing.
struct LogSigmoidMeta : at::impl::MetaBase {
  void meta(const Tensor& self) {
    const bool keeps_layout = self.is_non_overlapping_and_dense();
    set_output_raw_strided(0, self.sizes(), keeps_layout ? self.strides() : IntArrayRef(),
                           self.options());
    set_output_raw_strided(1, {0}, {}, self.options());
    at::assert_no_internal_overlap(maybe_get_output(0));
    at::assert_no_partial_overlap(maybe_get_output(0), self);
  }
};

void log_sigmoid(const Tensor& out, const Tensor& /*room*/, const Tensor& self) {
  const View in = view(self);
  kernels::elementwise("log_sigmoid", math::log_sigmoid, in.dtype, view(out), {kernels::read(in)});
}

void log_sigmoid_backward(const Pointwise& run, const Tensor& grad, const Tensor& x,
                          const Tensor& /*room*/) {
  run(math::log_sigmoid_backward, grad, x);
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
  table.row<structured_softshrink_backward>("softshrink_backward", math::shrink_backward,
                                            Scalars::Rounded);
  table.row<structured_hardshrink>("hardshrink", math::hardshrink, Scalars::Rounded);
  table.row<structured_hardshrink_backward>("hardshrink_backward", math::shrink_backward,
                                            Scalars::Rounded);
  table.row<UnaryMeta<>>("hardswish", math::hardswish);
  table.row<BinaryMeta<>>("hardswish_backward", math::hardswish_backward);
  table.row<structured_hardsigmoid>("hardsigmoid", math::hardsigmoid);
  table.row<structured_hardsigmoid_backward>("hardsigmoid_backward", math::hardsigmoid_backward);
  table.row<structured_softplus>("softplus", math::softplus);
  table.row<structured_softplus_backward>("softplus_backward", math::softplus_backward);
  table.structured<LogSigmoidMeta>("log_sigmoid_forward", log_sigmoid);
  table.choice<BinaryMeta<const Tensor&>>("log_sigmoid_backward", log_sigmoid_backward);
  table.row<structured_mish>("mish", math::mish);
  table.row<BinaryMeta<>>("mish_backward", math::mish_backward);
  table.row<structured_elu>("elu", math::elu);
  table.choice<structured_elu_backward>("elu_backward", elu_backward);
}

}  // namespace ocl::aten
