#pragma once

#include <optional>

#include "kernels/view.h"

namespace ocl::kernels {

// Evenly spaced numbers from `first` to `last` in row-major order, or `base` to their powers.
void spaced(const View& out, double first, double last, std::optional<double> base);

}  // namespace ocl::kernels
