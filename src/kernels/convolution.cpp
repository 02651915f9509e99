#include "kernels/convolution.h"

#include <numeric>

#include "kernels/contraction/contraction.h"

// All three passes contract over one loop nest: (group, image, output channel, output position...,
// input channel, tap...). They differ in which tensor is the result.
namespace ocl::kernels {
namespace {

constexpr size_t kGroup = 0;
constexpr size_t kImage = 1;
constexpr size_t kOutChannel = 2;
constexpr size_t kPosition = 3;

class Nest {
 public:
  Nest(const Convolution& convolution, const View& out, const View& in, const View& weight)
      : convolution_(convolution),
        spatial_(in.rank() - 2),
        out_(out.unflatten(1, convolution.groups)),
        in_(in.unflatten(1, convolution.groups)),
        weight_(weight.unflatten(0, convolution.groups)) {}

  // Reads the weight as mapping output channels to input channels.
  void swap_channels() { weight_ = weight_.transposed(1, 2); }

  static DimSet out_channel() { return DimSet().set(kOutChannel); }
  DimSet pixels() const { return range(kPosition, spatial_).set(kImage); }
  DimSet filter() const { return range(in_channel(), spatial_ + 1); }

  View output() const {
    View view = out_.transposed(0, 1);
    while (view.rank() < rank()) view = view.unsqueeze(view.rank());
    return view;
  }

  View weights() const {
    View view = weight_.unsqueeze(kImage);
    for (size_t d = 0; d < spatial_; ++d) view = view.unsqueeze(kPosition);
    return view;
  }

  Operand bias(const std::optional<View>& values) const {
    if (!values) return {};
    View view = values->unflatten(0, convolution_.groups).unsqueeze(kImage);
    while (view.rank() < rank()) view = view.unsqueeze(view.rank());
    return read(view);
  }

  // The input under each tap at each output position.
  Factor windows() const {
    Factor factor = {read(in_)};
    Operand& data = factor.data;
    data.sizes = Dims(rank(), 1);
    data.strides = Dims(rank(), 0);
    const auto follow = [&](size_t dim, int64_t size, int64_t stride) {
      data.sizes[dim] = size;
      data.strides[dim] = stride;
    };
    follow(kImage, in_.sizes[0], in_.strides[0]);
    follow(kGroup, in_.sizes[1], in_.strides[1]);
    follow(in_channel(), in_.sizes[2], in_.strides[2]);
    for (size_t d = 0; d < spatial_; ++d) {
      const int64_t stride = in_.strides[3 + d];
      follow(kPosition + d, out_.sizes[3 + d], stride * convolution_.stride[d]);
      follow(tap(d), weight_.sizes[3 + d], stride * convolution_.dilation[d]);
      data.first -= stride * convolution_.padding[d];
    }
    for (size_t d = 0; d < spatial_; ++d) add_bound(factor, d);
    return factor;
  }

 private:
  size_t in_channel() const { return kPosition + spatial_; }
  size_t tap(size_t d) const { return in_channel() + 1 + d; }
  size_t rank() const { return tap(spatial_); }
  static DimSet range(size_t first, size_t count) { return ~(~DimSet() << count) << first; }

  void add_bound(Factor& factor, size_t d) const {
    const int64_t first = -convolution_.padding[d];
    const int64_t by_position = (out_.sizes[3 + d] - 1) * convolution_.stride[d];
    const int64_t by_tap = (weight_.sizes[3 + d] - 1) * convolution_.dilation[d];
    const int64_t extent = in_.sizes[3 + d];
    const bool stays_inside = first + std::min<int64_t>(by_tap, 0) >= 0 &&
                              first + by_position + std::max<int64_t>(by_tap, 0) < extent;
    if (stays_inside) return;
    Dims strides(rank(), 0);
    strides[kPosition + d] = convolution_.stride[d];
    strides[tap(d)] = convolution_.dilation[d];
    factor.coordinates.push_back(offsets(factor.data.sizes, strides, first));
    factor.extents.push_back(extent);
  }

  const Convolution& convolution_;
  size_t spatial_;
  View out_;
  View in_;
  View weight_;
};

void run_forward(const char* name, const Nest& nest, const std::optional<View>& bias) {
  contract(name, {.out = nest.output(),
                  .a = {read(nest.weights())},
                  .b = nest.windows(),
                  .rows = Nest::out_channel(),
                  .columns = nest.pixels(),
                  .depth = nest.filter(),
                  .addend = nest.bias(bias)});
}

// The input positions that leave one remainder when divided by the stride all see the same few
// taps. For them the gradient is a convolution of stride 1 that runs backwards through those taps,
// so no work is spent on the zeros that a strided transposed convolution seems to hold.
struct Phase {
  Convolution convolution;
  View grad_in;
  View weight;

  void restrict_to(const Convolution& forward, size_t d, int64_t remainder) {
    const size_t dim = 2 + d;
    const int64_t stride = forward.stride[d];
    const int64_t dilation = forward.dilation[d];
    const int64_t tap_step = stride / std::gcd(stride, dilation);
    const int64_t taps = weight.sizes[dim];
    const auto reach = [&](int64_t tap) { return remainder + forward.padding[d] - tap * dilation; };
    int64_t first_tap = 0;
    while (first_tap < taps && reach(first_tap) % stride != 0) ++first_tap;

    grad_in =
        grad_in.slice(dim, remainder, ceil_div(grad_in.sizes[dim] - remainder, stride), stride);
    weight = weight.slice(dim, first_tap, ceil_div(taps - first_tap, tap_step), tap_step);
    convolution.stride[d] = 1;
    convolution.padding[d] = -reach(first_tap) / stride;
    convolution.dilation[d] = -tap_step * dilation / stride;
  }
};

}  // namespace

void convolve(const Convolution& convolution, const View& out, const View& in, const View& weight,
              const std::optional<View>& bias) {
  run_forward("convolution", Nest(convolution, out, in, weight), bias);
}

void convolve_transposed(const Convolution& convolution, const View& grad_in, const View& grad_out,
                         const View& weight, const std::optional<View>& bias) {
  for (int64_t number = 0; number < product(convolution.stride); ++number) {
    Phase phase = {convolution, grad_in, weight};
    int64_t rest = number;
    for (size_t d = 0; d < convolution.stride.size(); ++d) {
      phase.restrict_to(convolution, d, rest % convolution.stride[d]);
      rest /= convolution.stride[d];
    }
    Nest nest(phase.convolution, phase.grad_in, grad_out, phase.weight);
    nest.swap_channels();
    run_forward("convolution_transposed", nest, bias);
  }
}

void convolve_weight_gradient(const Convolution& convolution, const View& grad_weight,
                              const View& grad_out, const View& in) {
  const Nest nest(convolution, grad_out, in, grad_weight);
  contract("convolution_weight_gradient", {.out = nest.weights(),
                                           .a = {read(nest.output())},
                                           .b = nest.windows(),
                                           .rows = Nest::out_channel(),
                                           .columns = nest.filter(),
                                           .depth = nest.pixels()});
}

}  // namespace ocl::kernels
