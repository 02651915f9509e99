#pragma once

#include "kernels/attention/sweep.h"

namespace ocl::kernels {

// The Output pass for a few queries, which is bound by reading each key and value once.
void run_decoding_sweep(const char* name, const Sweep& sweep);

}  // namespace ocl::kernels
