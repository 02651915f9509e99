#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

inline bool is_contiguous(const View& view) {
  const Dims dense = contiguous_strides(view.sizes);
  for (size_t d = 0; d < view.rank(); ++d) {
    if (view.sizes[d] > 1 && view.strides[d] != dense[d]) return false;
  }
  return true;
}

}  // namespace ocl::kernels
