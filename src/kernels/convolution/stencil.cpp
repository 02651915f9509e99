#include "kernels/convolution/patch.h"
#include "kernels/convolution/schedules.h"
#include "kernels/loops/map.h"
#include "kernels/reduction/reductions.h"
#include "kernels/schedule_log.h"

// A work-item takes a strip of the output, one position wide and a few tall, in a few channels. The
// strip's windows overlap, so most of its terms need no load; and neighbouring work-items are
// neighbours in memory, in either format. Kernels are specialised for the geometry.
namespace ocl::kernels::stencil {
namespace {

using namespace ir;

constexpr int64_t kMostChannels = 8;
constexpr int64_t kTallestStrip = 8;
constexpr int64_t kMostSums = 32;
constexpr int64_t kMostTerms = 512;  // unrolled for each input channel
constexpr int64_t kLongestReach = 1 << 16;
// With no more terms to an output, a tile would spend its time starting and finishing.
constexpr int64_t kShallow = 36;
constexpr int64_t kLongestLoop = 1024;
constexpr int64_t kItemsPerComputeUnit = 1024;
constexpr int64_t kMostWeightSums = 49;

// One direction of a strip.
struct Line {
  // out[out] += weight[tap] * in[in], counted from the strip's corner in each tensor.
  struct Link {
    int out;
    int tap;
    int in;
  };

  int32_t taps;
  int32_t stride;
  int32_t padding;
  int32_t dilation;
  int32_t in_step;  // from one strip to the next
  int32_t out_step;
  int32_t is_transposed;

  // `length` counts positions of the smaller tensor.
  static Line of(const Layer& layer, size_t dim, int64_t length, bool is_transposed) {
    const auto narrow = [](int64_t number) { return static_cast<int32_t>(number); };
    const int64_t stride = layer.geometry.stride[dim - kY];
    return {narrow(layer.weight.sizes[dim]),
            narrow(stride),
            narrow(layer.geometry.padding[dim - kY]),
            narrow(layer.geometry.dilation[dim - kY]),
            narrow(is_transposed ? length : length * stride),
            narrow(is_transposed ? length * stride : length),
            is_transposed ? 1 : 0};
  }

  std::vector<Link> links() const {
    std::vector<Link> all;
    for (int tap = 0; tap < taps; ++tap) {
      for (int out = 0; out < out_step; ++out) {
        const int reach = tap * dilation - padding;
        if (is_transposed == 0) {
          all.push_back({out, tap, out * stride + reach});
        } else if ((out - reach) % stride == 0) {
          all.push_back({out, tap, (out - reach) / stride});
        }
      }
    }
    return all;
  }
};

struct Strip {
  Line y;
  Line x;
  int32_t channels;

  static Strip of(const Layer& layer, bool is_transposed) {
    const int64_t spread = is_transposed ? product(layer.geometry.stride) : 1;
    const int64_t channels =
        even_share(layer.out_channels(),
                   std::min({kMostChannels, kMostSums / spread, kMostTerms / layer.taps()}));
    const int64_t tallest = std::min(
        {kTallestStrip, kMostSums / (channels * spread), kMostTerms / (channels * layer.taps())});
    const int64_t height =
        ceil_div(layer.out.sizes[kY], is_transposed ? layer.geometry.stride[0] : 1);
    return {Line::of(layer, kY, even_share(height, tallest), is_transposed),
            Line::of(layer, kX, 1, is_transposed), static_cast<int32_t>(channels)};
  }

  int outputs() const { return y.out_step * x.out_step; }
  int taps() const { return y.taps * x.taps; }

  // `term` takes the numbers of an output and a tap, the input between them, and whether that is
  // inside the plane. All loads come first, so that they are in flight together.
  void for_each_term(const Strided::Staged& in, Value plane, Value strip, Value column,
                     const std::function<void(int, int, Value, Value)>& term) const {
    Patch patch(in, plane, strip * y.in_step, column * x.in_step);
    for (const bool is_loaded : {false, true}) {
      for (const Line::Link& down : y.links()) {
        for (const Line::Link& across : x.links()) {
          const Value element = patch.load(down.in, across.in);
          if (!is_loaded) continue;
          term(down.out * x.out_step + across.out, down.tap * x.taps + across.tap, element,
               patch.contains(down.in, across.in));
        }
      }
    }
  }
};

bool can_unroll(const Layer& layer) {
  if (layer.in.target().is_cpu() || !layer.is_planes_of_floats()) return false;
  const Convolution& it = layer.geometry;
  for (const Dims* numbers : {&it.stride, &it.padding, &it.dilation}) {
    if (std::ranges::max(*numbers) > kLongestReach) return false;
  }
  return layer.taps() > 1 && layer.taps() <= kMostTerms / 4;
}

int64_t full_device(const Layer& layer) {
  return kItemsPerComputeUnit * layer.in.target().compute_units;
}

constexpr auto kStencilForward = [](Accesses places, const Layer::Staged& it, const Strip& strip,
                                    bool has_one_input) {
  const Values at = places.load();
  const Value image = at[1];
  const Value group = at[2];
  const Value first_channel = at[3] * strip.channels;
  const auto channel = [&](int k) { return min(first_channel + k, it.out.sizes[kChannel] - 1); };

  const auto add_channel = [&](Value c, Values sums) {
    Values weights;
    for (int i = 0; i < strip.channels * strip.taps(); ++i) {
      const int tap = i % strip.taps();
      weights.push_back(it.weight.load(
          it.weight.offset({group, channel(i / strip.taps()), c, index_constant(tap / strip.x.taps),
                            index_constant(tap % strip.x.taps)})));
    }
    strip.for_each_term(it.in, it.in.offset({image, group, c}), at[4], at[5],
                        [&](int out, int tap, Value element, Value is_inside) {
                          for (int k = 0; k < strip.channels; ++k) {
                            Value& sum = sums[k * strip.outputs() + out];
                            const Value more =
                                mul_add(weights[k * strip.taps() + tap], element, sum);
                            // A transposed layer has no padding for an infinite weight to meet.
                            sum = strip.y.is_transposed != 0 ? select(is_inside, more, sum) : more;
                          }
                        });
    return sums;
  };
  Values sums;
  for (int k = 0; k < strip.channels; ++k) {
    sums.resize(sums.size() + strip.outputs(),
                it.add_bias(constant(it.sum_type(), 0), group, channel(k)));
  }
  sums = has_one_input ? add_channel(index_constant(0), sums)
                       : loop({0, it.in.sizes[kChannel], 1, 1}, sums, add_channel);

  for (int k = 0; k < strip.channels; ++k) {
    when(first_channel + k < it.out.sizes[kChannel], [&] {
      const Patch out(it.out, it.out.offset({image, group, first_channel + k}),
                      at[4] * strip.y.out_step, at[5] * strip.x.out_step);
      for (int i = 0; i < strip.outputs(); ++i) {
        out.store(i / strip.x.out_step, i % strip.x.out_step, sums[k * strip.outputs() + i]);
      }
    });
  }
};

// A work-item keeps one input channel's weights, and goes down one column of some of the images.
constexpr auto kStencilWeightGradient = [](Accesses places, const Layer::Staged& it,
                                           const Strip& strip, Value partials, Value items,
                                           Value splits, const Divisor& strips) {
  const Values at = places.load();
  const Value group = at[2];
  const Value column = at[4];
  const Values zeros(static_cast<size_t>(strip.channels) * strip.taps(),
                     constant(it.sum_type(), 0));
  const Values totals =
      loop({at[1], it.in.sizes[0] * strips.value, splits, 1}, zeros, [&](Value step, Values sums) {
        const auto [image, number] = divmod(step, strips);
        const Value top = number * strip.y.out_step;
        Values gradients;
        for (int k = 0; k < strip.channels; ++k) {
          Patch patch(it.out, it.out.offset({image, group, index_constant(k)}), top, column);
          for (int i = 0; i < strip.outputs(); ++i) gradients.push_back(patch.load(i, 0));
        }
        strip.for_each_term(
            it.in, it.in.offset({image, group, at[3]}), number, column,
            [&](int out, int tap, Value element, Value /*is_inside*/) {
              // Below the last row a gradient of zero is not enough, as the input may be infinite.
              const Value exists = top + out < it.out.sizes[kY];
              for (int k = 0; k < strip.channels; ++k) {
                Value& sum = sums[k * strip.taps() + tap];
                sum = select(exists, mul_add(gradients[k * strip.outputs() + out], element, sum),
                             sum);
              }
            });
        return sums;
      });
  for (size_t i = 0; i < totals.size(); ++i) store(partials, at[0] + items * i, totals[i]);
};

// (split, group, input channel, column)
Dims weight_gradient_items(const Layer& layer, const Strip& strip) {
  constexpr int64_t kFewestSteps = 4;
  constexpr int64_t kMostSteps = 64;  // bounds the rounding error
  Dims shape = {1, layer.groups(), layer.in_channels(), layer.out.sizes[kX]};
  const int64_t steps = layer.images() * ceil_div(layer.out.sizes[kY], strip.y.out_step);
  const int64_t to_fill =
      std::min(ceil_div(full_device(layer), product(shape)), steps / kFewestSteps);
  shape[0] = std::max(to_fill, ceil_div(steps, kMostSteps));
  return shape;
}

}  // namespace

bool suits(const Layer& layer, bool is_transposed) {
  if (!can_unroll(layer) || layer.in_channels() > kLongestLoop) return false;
  const int64_t spread = is_transposed ? product(layer.geometry.stride) : 1;
  if (spread > kMostSums / 2) return false;
  if (layer.in_channels() * layer.taps() <= kShallow * spread &&
      layer.in_channels() <= kMostChannels)
    return true;
  if (layer.out_channels() > kMostChannels) return false;
  // Many input channels are a long loop, which needs enough work-items, and coalesced loads.
  return layer.in_channels() <= kMostChannels ||
         (!is_channels_last(layer.in) && layer.out.count() >= kTallestStrip * full_device(layer));
}

void convolve(const Layer& layer, bool is_transposed) {
  log_schedule(is_transposed ? "gpu stencil transposed" : "gpu stencil");
  const Strip strip = Strip::of(layer, is_transposed);
  const Dims shape = {layer.images(), layer.groups(),
                      ceil_div(layer.out_channels(), strip.channels),
                      ceil_div(layer.out.sizes[kY], strip.y.out_step),
                      ceil_div(layer.out.sizes[kX], strip.x.out_step)};
  map<Lanes::Scalar>("stencil_convolution", kStencilForward,
                     places(layer.in.device, shape, layer.out.strides), layer,
                     launch::Constant{strip}, layer.in_channels() == 1);
}

bool suits_weight_gradient(const Layer& layer) {
  if (!can_unroll(layer)) return false;
  const int64_t sums = layer.out_channels() * layer.taps();
  if (layer.out_channels() > kMostChannels || sums > kMostWeightSums) return false;
  // The partial sums must be few beside the tensors.
  return 2 * sums * product(weight_gradient_items(layer, Strip::of(layer, false))) <=
         layer.in.count() + layer.out.count();
}

void weight_gradient(const Layer& layer) {
  log_schedule("gpu stencil weight gradient");
  const Strip strip = Strip::of(layer, false);
  const Dims shape = weight_gradient_items(layer, strip);
  const int64_t items = product(shape);
  const int64_t channels = shape[1] * shape[2];
  const Dims strides = is_channels_last(layer.in) ? Dims{channels * shape[3], shape[2], 1, channels}
                                                  : contiguous_strides(shape);
  const Scratch partials(layer.in.device, layer.sum_type(),
                         {layer.out_channels() * layer.taps(), items});
  map<Lanes::Scalar>("stencil_weight_gradient", kStencilWeightGradient,
                     places(layer.in.device, shape, strides), layer, launch::Constant{strip},
                     partials.view().buffer(), items, shape[0],
                     launch::Divisor{ceil_div(layer.out.sizes[kY], strip.y.out_step)});

  Dims sizes = layer.weight.sizes;
  sizes.push_back(shape[0]);
  sizes.push_back(shape[3]);
  const Dims order = {strides[1], layer.taps() * items, strides[2], strip.x.taps * items,
                      items,      strides[0],           strides[3]};
  reduce("sum", kSum, layer.sum_type(), layer.weight.unsqueeze(kX + 1).unsqueeze(kX + 2),
         partials.view().with_layout(sizes, order), DimSet().set(kX + 1).set(kX + 2));
}

}  // namespace ocl::kernels::stencil
