#pragma once

#include "support/error.h"
#include "torch/aten.h"

namespace ocl::aten {

// Scatters that meet in one element do so in no fixed order; the CPU's order is fixed.
inline void require_any_order() {
  require<Unsupported>(!at::globalContext().deterministicAlgorithms(),
                       "its kernel is not deterministic");
}

}  // namespace ocl::aten
