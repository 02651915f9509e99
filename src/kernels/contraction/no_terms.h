#pragma once

#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {

// Takes a product of `x` if it has no terms to add.
inline bool multiply_nothing(const View& out, const View& x) {
  if (out.count() > 0 && x.count() > 0) return false;
  fill(out, 0);
  return true;
}

}  // namespace ocl::kernels
