#pragma once

#include "kernels/loops/reducers.h"
#include "kernels/view.h"

namespace ocl::kernels {

// The inclusive running reduction along `dim`, of the elements converted to the output's type.
// `out` may be `in`.
void scan(const char* name, const Reducer& reducer, const View& out, const View& in, size_t dim);

}  // namespace ocl::kernels
