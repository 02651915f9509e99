#pragma once

#include "kernels/loops/access.h"

// One step of a recurrent layer: the product with the last state, and the cell, in one
// launch. The product is too small for a GEMM's tiles to fill a GPU without split-K, and so a
// second launch. Here the depth is split among a group's own work-items. A CPU is
// spared packing the weight in each step.
namespace ocl::kernels {

struct RecurrentStep {
  View factor;  // (item, depth)
  View weight;  // (part and feature, depth)
  int parts;

  // Otherwise tiles and a map are faster.
  bool fits_one_launch() const;
};

// `cell` runs at each (item, feature) of the operands, and gets the product's value for each part.
void run_recurrent_step(const char* name, const RecurrentStep& step, const Operands& operands,
                        const launch::Closure<const Values&>& cell);

}  // namespace ocl::kernels
