#pragma once

#include "kernels/convolution/layer.h"

namespace ocl::kernels {

// A layer as matrix units want it. They are fed in aligned runs of memory, and under a window that
// slides only the channels form such runs. So tensors that lack them are copied with their channels
// last, padded with zeros. That costs one pass over memory, and saves gathering each element for
// each tap. On other targets this is the layer itself.
class RepackedLayer {
 public:
  enum class Pass : uint8_t { Forward, Transposed, WeightGradient };

  RepackedLayer(const Layer& layer, Pass pass);

  const Layer& layer() const { return layer_; }
  // Copies the weight's gradient to where it was asked for.
  void deliver_weight() const;

 private:
  // Points `view` at new memory, and returns the part of that for its old channels.
  static View move_to(std::optional<Scratch>& memory, View& view, int64_t channels);
  static void repack(std::optional<Scratch>& memory, View& view, int64_t channels);

  const Layer& given_;
  Layer layer_;
  std::optional<Scratch> in_;
  std::optional<Scratch> out_;
  std::optional<Scratch> weight_;
};

}  // namespace ocl::kernels
