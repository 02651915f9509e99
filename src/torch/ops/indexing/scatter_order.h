#pragma once

#include "kernels/indexing/indexing.h"
#include "torch/aten.h"

namespace ocl::aten {

inline kernels::Indexing ordered_if_asked(kernels::Indexing indexing) {
  indexing.is_ordered = at::globalContext().deterministicAlgorithms();
  return indexing;
}

// Several elements of an expanded tensor are one. PyTorch lets some operators write to it.
inline bool warn_if_expanded(const char* name, const at::Tensor& self) {
  if (at::has_internal_overlap(self) != at::MemOverlap::Yes) return false;
  TORCH_WARN("Use of ", name, " on expanded tensors is deprecated. Please clone() the tensor ",
             "before performing this operation.");
  return true;
}

// For a kernel that adds with atomics and has no ordered twin. The CPU's order is fixed.
inline void require_any_order() {
  require<Unsupported>(!at::globalContext().deterministicAlgorithms(),
                       "its kernel is not deterministic");
}

}  // namespace ocl::aten
