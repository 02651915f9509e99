#pragma once

#include "kernels/view.h"

// torchvision's poolings over regions of interest. A region is cut into bins, and results are
// (region, channel, bin's row, bin's column).
namespace ocl::kernels {

struct Regions {
  enum class BinValue : uint8_t { Bilinear, Mean, Maximum };

  View boxes;  // rows of (image, left, top, right, bottom)
  double scale;
  BinValue value;
  bool is_position_sensitive = false;  // each bin has channels of its own
  // If bilinear. Along each side of a bin; if not positive, one for each pixel.
  int64_t samples = 0;
  bool is_aligned = false;
};

// `sources` gets where in its plane each maximum lies, or else the channel that each bin read.
void pool_regions(const Regions& regions, const View& out, const std::optional<View>& sources,
                  const View& images);
// Adds to `grad_images`, which has a compute type, in no fixed order. Only maxima need `sources`.
void pool_regions_backward(const Regions& regions, const View& grad_images, const View& grad_out,
                           const std::optional<View>& sources);

}  // namespace ocl::kernels
