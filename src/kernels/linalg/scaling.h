#pragma once

#include "kernels/linalg/blocks.h"

namespace ocl::kernels::linalg {

// Scales each matrix, exactly, until its largest element has this exponent. `unit` gets the power
// of two that it had. A matrix that is not finite, and its unit, become NaN.
void scale_to(int exponent, const View& out, const View& in, const View& unit,
              const std::optional<View>& info = std::nullopt);
// Undoes that for the values that were found.
void scale_back(int exponent, const View& values, const View& unit);

}  // namespace ocl::kernels::linalg
