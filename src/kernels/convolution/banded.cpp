#include "kernels/convolution/band.h"
#include "kernels/convolution/schedules.h"
#include "kernels/loops/lanes.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/reduction/reductions.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels::banded {
namespace {

using namespace ir;

constexpr int64_t kMostBytes = 4 << 20;
// The implicit product has no tile for so few channels.
constexpr int64_t kFewChannels = 4;

// Sums kept in registers: `channels` of the output, by `others` vectors of it or terms of a filter.
struct Block {
  int32_t channels;
  int32_t others;

  static Block of(const Layer& layer, int64_t most_channels, int64_t most_others) {
    const int64_t sums = layer.in.target().vector_lanes >= 16 ? 24 : 12;
    const int64_t channels = std::min(layer.out_channels(), most_channels);
    return {static_cast<int32_t>(channels),
            static_cast<int32_t>(std::min(most_others, sums / channels))};
  }
  static Block forward(const Layer& layer) { return of(layer, 6, kMostVectors); }
  static Block of_weights(const Layer& layer) { return of(layer, 4, 9); }

  Values zeros(const Band::Staged& band) const {
    return Values(static_cast<size_t>(channels) * others,
                  splat(constant(band.memory.dtype(), 0), band.lanes));
  }
  Values add_products(Values sums, const Values& by_other,
                      const std::function<Value(int)>& by_channel) const {
    for (int k = 0; k < channels; ++k) {
      const Value factor = by_channel(k);
      for (int i = 0; i < others; ++i)
        sums[k * others + i] = mul_add(factor, by_other[i], sums[k * others + i]);
    }
    return sums;
  }
};

// To (term, channel), so that the block's weights are read in order through one pointer. The last
// block repeats the last channel. Returns where the work-item's copy starts.
Value pack_filters(const Band::Staged& band, const Block& block, Value packed, Value group,
                   Value first_channel) {
  const Strided::Staged& weight = band.layer.weight;
  const Value own = group_id() * band.depth * block.channels;
  Values filters;
  for (int k = 0; k < block.channels; ++k) {
    filters.push_back(weight.offset({group, min(first_channel + k, weight.sizes[1] - 1)}));
  }
  loop({0, band.depth, 1, 1}, [&](Value j) {
    const Value tap = band.weight_offset(j);
    for (int k = 0; k < block.channels; ++k) {
      store(packed, own + j * block.channels + k, weight.load(filters[k] + tap));
    }
  });
  return own;
}

// Leaves a block of channels in the band's output planes. Its weights start at `first`.
void convolve_block(const Band::Staged& band, const Block& block, Value filters, Value first,
                    Value length) {
  loop({0, length, block.others * band.lanes, 1}, [&](Value position) {
    const Values sums =
        loop({0, band.depth, 1, 1}, block.zeros(band), [&](Value j, const Values& so_far) {
          const Value from = cast(position, DType::I64) + band.in_distance(j);
          const Value term = cast(first, DType::I64) + cast(j, DType::I64) * block.channels;
          Values runs;
          for (int i = 0; i < block.others; ++i)
            runs.push_back(load_run(band.memory, from + i * band.lanes, band.lanes));
          return block.add_products(so_far, runs, [&](int k) { return load(filters, term + k); });
        });
    for (int i = 0; i < block.channels * block.others; ++i) {
      const Value to = band.out_plane(index_constant(i / block.others)) + position;
      store_run(band.memory, to + i % block.others * band.lanes, sums[i], true);
    }
  });
}

// A task is a band, or a share of its output channels.
constexpr auto kBandedForward = [](const Band::Staged& band, const Block& block, Value filters,
                                   const Divisor& shares, Value share_size) {
  const Layer::Staged& it = band.layer;
  band.for_each_task([&](Value task) {
    const auto [whole, share] = divmod(task, shares);
    const auto [plane, number] = divmod(whole, band.count);
    const Value image = plane / it.in.sizes[1];
    const Value group = plane % it.in.sizes[1];
    band.copy_input(image, group, number);
    const Value end = min((share + 1) * share_size, it.out.sizes[kChannel]);
    loop({share * share_size, end, block.channels, 1}, [&](Value first) {
      convolve_block(band, block, filters, pack_filters(band, block, filters, group, first),
                     band.length(number));
      loop({first, min(first + block.channels, end), 1, 1}, [&](Value k) {
        const Value bias = it.add_bias(constant(it.sum_type(), 0), group, k);
        band.for_each_output_run(
            it.out.offset({image, group, k}), number, [&](Value to, Value position) {
              it.out.store(
                  to,
                  load_run(band.memory, band.out_plane(k - first) + position, to.lanes()) + bias);
            });
      });
    });
  });
};

// The weight's gradient keeps these output planes before those of the gradients that it is given.
constexpr int kMaskPlane = 0;  // 1 where there is an output
constexpr int kGradientPlanes = 1;

// Lanes between the rows are masked: their gradient is zero, but their input may be infinite.
Values correlate_block(const Band::Staged& band, const Block& block, Value first_channel,
                       Value first_term, Value length) {
  Values distances;
  for (int i = 0; i < block.others; ++i)
    distances.push_back(to_index(band.in_distance(min(first_term + i, band.depth - 1))));
  const Value mask = band.out_plane(index_constant(kMaskPlane));
  return loop(
      {0, length, band.lanes, 1}, block.zeros(band), [&](Value position, const Values& so_far) {
        const Value exists = ne(load_run(band.memory, mask + position, band.lanes, true), 0);
        Values runs;
        for (const Value distance : distances)
          runs.push_back(select(exists, load_run(band.memory, position + distance, band.lanes), 0));
        return block.add_products(so_far, runs, [&](int k) {
          return load_run(band.memory,
                          band.out_plane(first_channel + (kGradientPlanes + k)) + position,
                          band.lanes, true);
        });
      });
}

// Each work-item adds to its own `partials`: (item, group, channel, term), padded to whole blocks.
constexpr auto kBandedWeightGradient = [](const Band::Staged& band, const Block& block,
                                          const Strided::Staged& partials) {
  const Layer::Staged& it = band.layer;
  const Value vectors =
      allocate_local(it.sum_type(), int64_t{block.channels} * block.others * band.lanes);
  const Value zeros = splat(constant(it.sum_type(), 0), band.lanes);
  band.for_each_task([&](Value task) {
    const auto [plane, number] = divmod(task, band.count);
    const Value image = plane / it.in.sizes[1];
    const Value group = plane % it.in.sizes[1];
    const Value length = band.length(number);
    band.copy_input(image, group, number);
    loop({0, it.out.sizes[kChannel], 1, 1}, [&](Value k) {
      band.for_each_output_run(
          it.out.offset({image, group, k}), number, [&](Value from, Value position) {
            store_run(band.memory, band.out_plane(k + kGradientPlanes) + position,
                      it.out.load(from));
          });
      // A shorter band ends where a taller one left gradients.
      store_run(band.memory, band.out_plane(k + kGradientPlanes) + length, zeros);
    });
    const Value mask = band.out_plane(index_constant(kMaskPlane));
    band.for_each_output_run(index_constant(0), number, [&](Value from, Value position) {
      store_run(band.memory, mask + position, splat(constant(it.sum_type(), 1), from.lanes()));
    });
    store_run(band.memory, mask + length, zeros);

    loop({0, it.out.sizes[kChannel], block.channels, 1}, [&](Value channel) {
      loop({0, band.depth, block.others, 1}, [&](Value term) {
        const Values sums = correlate_block(band, block, channel, term, length);
        for (size_t i = 0; i < sums.size(); ++i)
          store_run(vectors, index_constant(band.lanes) * i, sums[i], true);
        loop({0, sums.size(), 1, 1}, [&](Value i) {
          const Value at = partials.offset(
              {group_id(), group, channel + i / block.others, term + i % block.others});
          partials.store(at, partials.load(at) +
                                 sum_of_lanes(load_run(vectors, i * band.lanes, band.lanes, true)));
        });
      });
    });
  });
};

Band band_for_weights(const Layer& layer) {
  return {layer,
          kGradientPlanes + round_up(layer.out_channels(), Block::of_weights(layer).channels)};
}

// A product of one tap needs no copy, and groups that are interleaved have better vectors across
// them.
bool is_candidate(const Layer& layer) {
  if (!layer.in.target().is_cpu() || !layer.is_planes_of_floats()) return false;
  if (layer.groups() > 1 && layer.in_channels() == 1 && is_channels_last(layer.in)) return false;
  return layer.taps() > 1 || (layer.out_channels() <= kFewChannels && layer.out.strides[kX] > 1);
}

bool is_worth(const Band& band, int vectors) {
  const bool is_few = band.layer.out_channels() <= kFewChannels;
  return band.elements() * byte_size(band.layer.sum_type()) <= kMostBytes &&
         band.use_of_lanes(vectors) >= (is_few ? 0.2 : 0.6);
}

}  // namespace

bool suits(const Layer& layer) {
  if (!is_candidate(layer)) return false;
  const Block block = Block::forward(layer);
  return is_worth({layer, block.channels}, block.others);
}

void convolve(const Layer& layer) {
  log_schedule("cpu banded");
  const Block block = Block::forward(layer);
  const Band band(layer, block.channels);
  const int64_t bands = layer.images() * layer.groups() * band.count();
  const int64_t wanted_shares = ceil_div(band.items_for(bands * layer.out_channels()), bands);
  const int64_t share_size =
      round_up(ceil_div(layer.out_channels(), wanted_shares), block.channels);
  const int64_t shares = ceil_div(layer.out_channels(), share_size);
  const Scratch filters(layer.in.device, layer.sum_type(),
                        {band.items_for(bands * shares), band.depth(), block.channels});
  band.run("banded_convolution", bands * shares,
           launch::with(kBandedForward, launch::Constant{block}, filters.view().buffer(),
                        launch::Divisor{shares}, share_size));
}

bool suits_weight_gradient(const Layer& layer) {
  // Each band ends with sums across lanes, which a short one does not repay.
  constexpr int64_t kFewestVectors = 32;
  if (!is_candidate(layer)) return false;
  const Band band = band_for_weights(layer);
  if (!is_worth(band, 1)) return false;
  if (layer.out_channels() <= kFewChannels) return true;
  const int64_t bands = layer.images() * layer.groups() * band.count();
  return band.rows * band.pitch >= kFewestVectors * band.lanes &&
         bands >= layer.in.target().compute_units;
}

void weight_gradient(const Layer& layer) {
  log_schedule("cpu banded weight gradient");
  const Block block = Block::of_weights(layer);
  const Band band = band_for_weights(layer);
  const int64_t tasks = layer.images() * layer.groups() * band.count();
  const Scratch partials(
      layer.in.device, layer.sum_type(),
      {band.items_for(tasks), layer.groups(), round_up(layer.out_channels(), block.channels),
       round_up(band.depth(), block.others)});
  fill(partials.view(), 0);
  band.run("banded_weight_gradient", tasks,
           launch::with(kBandedWeightGradient, launch::Constant{block}, Strided{partials.view()}));
  const View terms = partials.view().slice(2, 0, layer.out_channels()).slice(3, 0, band.depth());
  reduce("sum", kSum, layer.sum_type(), layer.weight.unsqueeze(0),
         terms.unflatten(3, layer.in_channels()).unflatten(4, layer.weight.sizes[kY]),
         DimSet().set(0));
}

}  // namespace ocl::kernels::banded
