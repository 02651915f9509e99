#pragma once

#include "kernels/convolution/layer.h"

// The fast schedules form terms that a convolution does not have: Winograd's differences, and
// products with the zeros around a transposed layer's input. Those vanish while all is finite, but
// turn an infinity into NaN. As that NaN cannot vanish in turn, a finite result is always right,
// and only the others need to be summed again.
namespace ocl::kernels {

// One element of a layer's result, without its bias, from exactly the terms that it has.
struct DirectSum {
  struct Staged {
    Layer::Staged layer;
    Values stride;
    Values padding;
    Values dilation;
    bool is_transposed;

    // `place` is (image, group, channel, position...).
    Value at(const Values& place) const;
  };

  const Layer& layer;
  bool is_transposed = false;

  Staged stage(launch::Arguments& arguments) const;
};

// Follows a transposed convolution. Mends the channels that have a weight that is not finite.
void mend_transposed(const Layer& layer);

}  // namespace ocl::kernels
