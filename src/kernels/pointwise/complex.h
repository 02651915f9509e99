#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

// Real views of a complex one.
View real_parts(const View& complex);
View imaginary_parts(const View& complex);

// `out` may be `in`, and otherwise starts elsewhere.
void copy_conjugate(const View& out, const View& in);

}  // namespace ocl::kernels
