#include "kernels/convolution/repacked.h"

#include "kernels/pointwise/elementwise.h"
#include "kernels/schedule_log.h"
#include "kernels/tuning/gemm_tiles.h"

namespace ocl::kernels {
namespace {

int64_t shortest_run(const View& view) { return kShortestLongRunBytes / byte_size(view.dtype); }

int64_t padded_channels(const View& view) {
  const int64_t channels = view.sizes[kChannel];
  if (channels <= shortest_run(view)) return shortest_run(view);
  return round_up(channels, kMatrixRunBytes / byte_size(view.dtype));
}

bool has_channel_runs(const View& view) {
  return view.strides[kChannel] == 1 && view.sizes[kChannel] % shortest_run(view) == 0;
}

bool has_pixel_runs(const View& view) {
  int64_t dense = 1;
  for (size_t dim = view.rank() - 1; dim >= kY; --dim) {
    if (view.sizes[dim] != 1 && view.strides[dim] != dense) break;
    dense *= view.sizes[dim];
  }
  return dense % shortest_run(view) == 0;
}

bool has_sliding_window(const Layer& layer, bool is_transposed) {
  for (size_t d = 0; d < layer.geometry.stride.size(); ++d) {
    const bool skips = layer.geometry.stride[d] > 1 && !is_transposed;
    if (layer.weight.sizes[kY + d] > 1 || layer.geometry.padding[d] != 0 || skips) return true;
  }
  return false;
}

}  // namespace

RepackedLayer::RepackedLayer(const Layer& layer, Pass pass) : given_(layer), layer_(layer) {
  const Factors factors = {layer.in.dtype, {layer.geometry.allows_tf32}};
  const bool has_work = layer.in.count() > 0 && layer.out.count() > 0;
  // Padding the channels of a depthwise layer would multiply its size.
  const bool is_wide = layer.groups() == 1 || layer.in_channels() >= shortest_run(layer.in);
  if (!has_work || !is_wide || matrix_instruction_for(layer.in.target(), factors) == nullptr)
    return;

  if (pass == Pass::WeightGradient && !has_pixel_runs(layer.out) && !has_channel_runs(layer.out) &&
      layer.out_channels() % shortest_run(layer.out) == 0) {
    repack(out_, layer_.out, layer.out_channels());
  }
  if (!has_sliding_window(layer, pass == Pass::Transposed) && has_pixel_runs(layer.in)) return;
  if (!has_channel_runs(layer.in)) repack(in_, layer_.in, padded_channels(layer.in));

  const int64_t channels = layer_.in_channels();
  if (channels == layer.in_channels() && layer.weight.strides[kChannel] == 1) return;
  if (pass == Pass::WeightGradient) {
    move_to(weight_, layer_.weight, channels);
  } else {
    repack(weight_, layer_.weight, channels);
  }
}

View RepackedLayer::move_to(std::optional<Scratch>& memory, View& view, int64_t channels) {
  Dims sizes = view.sizes;
  sizes[kChannel] = channels;
  Dims strides = contiguous_strides(sizes);
  strides[kChannel] = 1;
  for (size_t dim = kY; dim < sizes.size(); ++dim) strides[dim] *= channels;
  const int64_t given_channels = view.sizes[kChannel];
  view = memory.emplace(view.device, view.dtype, sizes).view().with_layout(sizes, strides);
  return view.slice(kChannel, 0, given_channels);
}

void RepackedLayer::repack(std::optional<Scratch>& memory, View& view, int64_t channels) {
  log_schedule("matrix unit repacked layer");
  const View source = view;
  const View destination = move_to(memory, view, channels);
  if (channels > source.sizes[kChannel]) fill(view, 0);
  copy(destination, source);
}

void RepackedLayer::deliver_weight() const {
  if (weight_) copy(given_.weight, layer_.weight.slice(kChannel, 0, given_.in_channels()));
}

}  // namespace ocl::kernels
