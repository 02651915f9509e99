#include "kernels/convolution/convolution.h"

#include <ATen/native/ConvUtils.h>

#include "kernels/reduction/reductions.h"
#include "torch/device/memory.h"
#include "torch/dispatch/fallback_log.h"
#include "torch/dispatch/plain_retry.h"
#include "torch/dispatch/table.h"
#include "torch/precision.h"

namespace ocl::aten {
namespace {

// The `overrideable` operators have no CPU kernel, so the fallback goes through the public ones.
template <class Run, class OnCpu>
auto with_cpu_fallback(const char* name, const Run& run, const OnCpu& on_cpu) {
  try {
    return with_plain_retry(run);
  } catch (const Unsupported& unsupported) {
    record_fallback(name, unsupported.what());
    return on_cpu();
  }
}

Tensor move(const Tensor& tensor, c10::Device device) {
  return tensor.defined() ? tensor.to(device) : tensor;
}

at::TensorOptions result_options(const Tensor& in, const Tensor& weight) {
  const bool input_decides = in.suggest_memory_format() != at::MemoryFormat::Contiguous;
  return in.options().memory_format((input_decides ? in : weight).suggest_memory_format());
}

Tensor convolution(const Tensor& in, const Tensor& weight, const OptionalTensor& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups) {
  check_same_dtype("convolution", in, weight);
  if (bias && bias->defined()) check_same_dtype("convolution", in, *bias);
  const auto run = [&] {
    const std::vector<int64_t> sizes =
        transposed
            ? at::native::conv_input_size(in.sizes(), weight.sizes(), padding, output_padding,
                                          stride, dilation, groups)
            : at::native::conv_output_size(in.sizes(), weight.sizes(), padding, stride, dilation);
    Tensor out = allocate(sizes, result_options(in, weight));
    (transposed ? kernels::convolve_transposed : kernels::convolve)(
        {dims(stride), dims(padding), dims(dilation), groups, convolution_allows_tf32()}, view(out),
        view(in), view(weight), optional_view(bias));
    return out;
  };
  return with_cpu_fallback("aten::convolution", run, [&] {
    return at::convolution(in.cpu(), weight.cpu(), move(bias.value_or(Tensor()), at::kCPU), stride,
                           padding, dilation, transposed, output_padding, groups)
        .to(in.device());
  });
}

std::tuple<Tensor, Tensor, Tensor> convolution_backward(const Tensor& grad_out, const Tensor& in,
                                                        const Tensor& weight, IntArrayRef stride,
                                                        IntArrayRef padding, IntArrayRef dilation,
                                                        bool transposed, IntArrayRef output_padding,
                                                        int64_t groups,
                                                        std::array<bool, 3> wanted) {
  const auto run = [&] {
    const kernels::Convolution geometry = {dims(stride), dims(padding), dims(dilation), groups,
                                           convolution_allows_tf32()};
    Tensor grad_in;
    Tensor grad_weight;
    Tensor grad_bias;
    if (wanted[0]) {
      grad_in = allocate(in.sizes(), result_options(in, weight));
      (transposed ? kernels::convolve : kernels::convolve_transposed)(
          geometry, view(grad_in), view(grad_out), view(weight), std::nullopt);
    }
    if (wanted[1]) {
      grad_weight = at::empty_like(weight);
      kernels::convolve_weight_gradient(geometry, view(grad_weight),
                                        view(transposed ? in : grad_out),
                                        view(transposed ? grad_out : in));
    }
    if (wanted[2]) {
      grad_bias = allocate({grad_out.size(1)}, grad_out.options());
      kernels::reduce("sum", kernels::kSum, dtype_of(grad_out.scalar_type()), view(grad_bias),
                      view(grad_out), ~DimSet().set(1));
    }
    return std::tuple(grad_in, grad_weight, grad_bias);
  };
  return with_cpu_fallback("aten::convolution_backward", run, [&] {
    const auto [grad_in, grad_weight, grad_bias] = at::convolution_backward(
        grad_out.cpu(), in.cpu(), weight.cpu(), IntArrayRef{grad_out.size(1)}, stride, padding,
        dilation, transposed, output_padding, groups, wanted);
    return std::tuple(move(grad_in, in.device()), move(grad_weight, in.device()),
                      move(grad_bias, in.device()));
  });
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("convolution_overrideable", convolution);
  table.add("convolution_backward_overrideable", convolution_backward);
}

}  // namespace ocl::aten
