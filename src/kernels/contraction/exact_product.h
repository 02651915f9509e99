#pragma once

#include "kernels/contraction/tiling.h"
#include "kernels/view.h"

namespace ocl::kernels {

// A product of small whole numbers, whose sums are exact in any order and any type. It tells
// whether a tile is right on a device.
class ExactProduct {
 public:
  ExactProduct(int device, const Tiling& tiling, Factors factors, const Extents& size);
  // A little more than one tile in each direction.
  static Extents ragged_size(const Tile& tile);

  void run() const;
  // Runs it, and compares each element with the host's.
  bool is_right() const;

 private:
  Tiling tiling_;
  Factors factors_;
  Extents size_;
  Scratch a_;
  Scratch b_;
  Scratch out_;
};

}  // namespace ocl::kernels
