#pragma once

#include <string>

#include "kernels/tuning/tuning.h"

namespace ocl::kernels {

// How a candidate did.
struct Trial {
  RatedTile rated;
  double gigaflops = 0;
  std::string failure = {};  // empty if it was right
};

// The tiles that `device` can run for float32, and on tensor cores for float16.
std::vector<Tile> candidate_tiles(int device);

// Checks the tile's result on ragged sizes, then times it. The speed is rated by `choose_winners`.
Trial try_tile(int device, const Tile& tile);

// The fastest right tile of each size, as small products need small tiles. Throws if there is none.
Tuning choose_winners(const std::vector<Trial>& trials);

}  // namespace ocl::kernels
