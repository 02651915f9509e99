#include "kernels/contraction/contraction.h"
#include "kernels/convolution/schedules.h"
#include "kernels/schedule_log.h"

// All three passes contract over one loop nest: (group, image, output channel, output position...,
// input channel, tap...). They differ in which tensor is the result.
namespace ocl::kernels::implicit {
namespace {

constexpr size_t kGroup = 0;
constexpr size_t kImage = 1;
constexpr size_t kOutChannel = 2;
constexpr size_t kPosition = 3;

class Nest {
 public:
  explicit Nest(const Layer& layer)
      : convolution_(layer.geometry),
        spatial_(layer.geometry.stride.size()),
        out_(layer.out),
        in_(layer.in),
        weight_(layer.weight) {}

  static DimSet out_channel() { return DimSet().set(kOutChannel); }
  DimSet pixels() const { return range(kPosition, spatial_).set(kImage); }
  DimSet filter() const { return range(in_channel(), spatial_ + 1); }

  View output() const { return as_output(out_); }

  std::vector<Operand> as_outputs(std::vector<Operand> operands) const {
    for (Operand& operand : operands) {
      const View view = as_output(out_.with_layout(operand.sizes, operand.strides));
      operand.sizes = view.sizes;
      operand.strides = view.strides;
    }
    return operands;
  }

  View weights() const {
    View view = weight_.unsqueeze(kImage);
    for (size_t d = 0; d < spatial_; ++d) view = view.unsqueeze(kPosition);
    return view;
  }

  Operand bias(const std::optional<View>& values) const {
    if (!values) return {};
    View view = values->unsqueeze(kImage);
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
  View as_output(const View& given) const {
    View view = given.transposed(0, 1);
    while (view.rank() < rank()) view = view.unsqueeze(view.rank());
    return view;
  }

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
  const View& out_;
  const View& in_;
  const View& weight_;
};

}  // namespace

void convolve(const char* name, const Layer& layer) {
  log_schedule("implicit product");
  const Nest nest(layer);
  std::vector<Operand> results;
  std::optional<Formula> finish;
  if (layer.finish != nullptr) {
    results = nest.as_outputs(layer.finish_operands());
    finish = {results, layer.finish->compute};
  }
  contract(name, {.out = nest.output(),
                  .a = {read(nest.weights())},
                  .b = nest.windows(),
                  .rows = Nest::out_channel(),
                  .columns = nest.pixels(),
                  .depth = nest.filter(),
                  .addend = nest.bias(layer.bias),
                  .precision = {layer.geometry.allows_tf32},
                  .finish = finish ? &*finish : nullptr});
}

void weight_gradient(const Layer& layer) {
  log_schedule("implicit weight gradient");
  const Nest nest(layer);
  contract("convolution_weight_gradient", {.out = nest.weights(),
                                           .a = {read(nest.output())},
                                           .b = nest.windows(),
                                           .rows = Nest::out_channel(),
                                           .columns = nest.filter(),
                                           .depth = nest.pixels(),
                                           .precision = {layer.geometry.allows_tf32}});
}

}  // namespace ocl::kernels::implicit
