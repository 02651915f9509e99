#pragma once

#include "kernels/indexing/indexing.h"
#include "torch/aten.h"

namespace ocl::aten {

inline kernels::Indexing ordered_if_asked(kernels::Indexing indexing) {
  indexing.is_ordered = at::globalContext().deterministicAlgorithms();
  return indexing;
}

// For a kernel that adds with atomics and has no ordered twin. The CPU's order is fixed.
inline void require_any_order() {
  require<Unsupported>(!at::globalContext().deterministicAlgorithms(),
                       "its kernel is not deterministic");
}

}  // namespace ocl::aten
