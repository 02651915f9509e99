#pragma once

#include <span>

#include "kernels/view.h"

namespace ocl::kernels {

// The pieces have elements. Small ones share launches.
void concatenate(const View& out, std::span<const View> pieces, size_t dim);

}  // namespace ocl::kernels
