#pragma once

#include "kernels/view.h"

// Boxes are rows of (left, top, right, bottom).
namespace ocl::kernels {

// Goes through the boxes in order, and keeps each that overlaps no kept one by more than
// `threshold` of their union. `is_kept` is a contiguous vector.
void suppress_overlaps(const View& is_kept, const View& boxes, double threshold);

struct Regions {
  View boxes;  // each after the number of its image
  double scale;
  int64_t samples;  // along each side of a bin; if not positive, one for each pixel
  bool is_aligned;
};

// `out` is (region, channel, bin's row, bin's column).
void align_regions(const Regions& regions, const View& out, const View& images);
// Adds to `grad_images`, which has a compute type, in no fixed order.
void align_regions_backward(const Regions& regions, const View& grad_images, const View& grad_out);

}  // namespace ocl::kernels
