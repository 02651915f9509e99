#pragma once

#include "kernels/loops/reducers.h"
#include "kernels/view.h"

// Prefix sums and other scans. A long line is cut into blocks that are scanned side by side, and
// each block then starts from the total of those before it.
namespace ocl::kernels {

// The inclusive running reduction along `dim`, of the elements converted to the output's type.
// `out` may be `in`.
void scan(const char* name, const Reducer& reducer, const View& out, const View& in, size_t dim);

}  // namespace ocl::kernels
