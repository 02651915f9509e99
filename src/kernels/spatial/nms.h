#pragma once

#include "kernels/view.h"

// Boxes are rows of (left, top, right, bottom).
namespace ocl::kernels {

// Goes through the boxes in order, and keeps each that overlaps no kept one by more than
// `threshold` of their union. `is_kept` is a contiguous vector.
void suppress_overlaps(const View& is_kept, const View& boxes, double threshold);

}  // namespace ocl::kernels
