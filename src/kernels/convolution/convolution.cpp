#include "kernels/convolution/convolution.h"

#include <numeric>

#include "kernels/convolution/direct.h"
#include "kernels/convolution/repacked.h"
#include "kernels/convolution/schedules.h"

namespace ocl::kernels {
namespace {

using Pass = RepackedLayer::Pass;

// The input positions that leave one remainder when divided by the stride all see the same few
// taps. For them the gradient is a convolution of stride 1 that runs backwards through those taps,
// so no work is spent on the zeros that a strided transposed convolution seems to hold.
void restrict_to_phase(Layer& layer, size_t d, int64_t remainder) {
  const size_t dim = kY + d;
  const int64_t stride = layer.geometry.stride[d];
  const int64_t padding = layer.geometry.padding[d];
  const int64_t dilation = layer.geometry.dilation[d];
  const int64_t tap_step = stride / std::gcd(stride, dilation);
  const int64_t taps = layer.weight.sizes[dim];
  const auto reach = [&](int64_t tap) { return remainder + padding - tap * dilation; };
  int64_t first_tap = 0;
  while (first_tap < taps && reach(first_tap) % stride != 0) ++first_tap;

  layer.out =
      layer.out.slice(dim, remainder, ceil_div(layer.out.sizes[dim] - remainder, stride), stride);
  layer.weight = layer.weight.slice(dim, first_tap, ceil_div(taps - first_tap, tap_step), tap_step);
  layer.geometry.stride[d] = 1;
  layer.geometry.padding[d] = -reach(first_tap) / stride;
  layer.geometry.dilation[d] = -tap_step * dilation / stride;
}

void run_forward(const char* name, const Layer& layer) {
  if (banded::suits(layer)) return banded::convolve(layer);
  if (winograd::suits(layer)) return winograd::convolve(layer);
  implicit::convolve(name, layer);
}

void convolve_layer(const Layer& layer) {
  if (stencil::suits(layer, false)) return stencil::convolve(layer, false);
  run_forward("convolution", RepackedLayer(layer, Pass::Forward).layer());
}

void run_transposed(const Layer& layer) {
  const RepackedLayer repacked(layer, Pass::Transposed);
  const Dims& strides = layer.geometry.stride;
  for (int64_t number = 0; number < product(strides); ++number) {
    Layer phase = repacked.layer();
    int64_t rest = number;
    for (size_t d = 0; d < strides.size(); ++d) {
      restrict_to_phase(phase, d, rest % strides[d]);
      rest /= strides[d];
    }
    run_forward("convolution_transposed", phase);
  }
}

}  // namespace

void convolve(const Convolution& convolution, const View& out, const View& in, const View& weight,
              const std::optional<View>& bias) {
  convolve_layer(Layer::of(convolution, out, in, weight, bias));
}

void convolve_and_finish(const Convolution& convolution, const View& out, const View& in,
                         const View& weight, const Formula& finish) {
  Layer layer = Layer::of(convolution, out, in, weight);
  layer.finish = &finish;
  convolve_layer(layer);
}

void convolve_transposed(const Convolution& convolution, const View& grad_in, const View& grad_out,
                         const View& weight, const std::optional<View>& bias) {
  Layer layer = Layer::of(convolution, grad_in, grad_out, weight, bias);
  layer.weight = layer.weight.transposed(1, 2);
  if (stencil::suits(layer, true)) return stencil::convolve(layer, true);
  run_transposed(layer);
  mend_transposed(layer);
}

void convolve_weight_gradient(const Convolution& convolution, const View& grad_weight,
                              const View& grad_out, const View& in) {
  const Layer layer = Layer::of(convolution, grad_out, in, grad_weight);
  if (stencil::suits_weight_gradient(layer)) return stencil::weight_gradient(layer);
  if (banded::suits_weight_gradient(layer)) return banded::weight_gradient(layer);
  if (winograd::suits(layer)) return winograd::weight_gradient(layer);
  const RepackedLayer repacked(layer, Pass::WeightGradient);
  implicit::weight_gradient(repacked.layer());
  repacked.deliver_weight();
}

}  // namespace ocl::kernels
