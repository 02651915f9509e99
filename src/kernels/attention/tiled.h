#pragma once

#include "kernels/attention/sweep.h"

namespace ocl::kernels {

// Launches gpu.cl, cpu.cl or mma.cl, as the sweep's tile says.
void run_tiled_sweep(const char* name, const Sweep& sweep);

}  // namespace ocl::kernels
