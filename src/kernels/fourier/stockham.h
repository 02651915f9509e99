#pragma once

#include "kernels/fourier/fourier.h"

namespace ocl::kernels {

// Whether the length has only small prime factors.
bool has_radices(int64_t length);

// fourier_transform for such a length: a launch for each radix, and no reordering afterwards.
void transform_by_radices(const View& out, const View& in, size_t dim, FourierDirection direction,
                          double scale);

}  // namespace ocl::kernels
