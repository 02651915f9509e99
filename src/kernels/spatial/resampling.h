#pragma once

#include "kernels/spatial/filters.h"

// Padding and interpolation: a filter along each of the last dimensions.
namespace ocl::kernels {

using LineFilters = SmallVector<LineFilter, 3>;

void resample(const char* name, const LineFilters& filters, const View& out, const View& in);
// It gathers, so it needs no atomics and is deterministic.
void resample_backward(const char* name, const LineFilters& filters, const View& grad_in,
                       const View& grad_out);

}  // namespace ocl::kernels
