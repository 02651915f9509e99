#pragma once

#include "kernels/contraction/contraction.h"

namespace ocl::kernels {

// out = a @ b, for matrices or batches of them; all three have one rank. The caller may add an
// epilogue before it calls `contract`.
Contraction matmul(const View& out, const View& a, const View& b);

}  // namespace ocl::kernels
