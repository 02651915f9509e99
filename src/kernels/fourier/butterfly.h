#pragma once

#include <vector>

#include "ir/expressions.h"

// Fourier transforms of a few complex points, in a work-item's registers.
namespace ocl::kernels {

using Points = std::vector<ir::Value>;

// Of that fraction of a turn.
double angle_of(size_t numerator, size_t denominator);

// The forward transform.
Points transform(const Points& x);

// Point r turns by r times the angle.
void twiddle(Points& points, ir::Value angle);

}  // namespace ocl::kernels
