#pragma once

#include "kernels/attention/flash_pass.h"

namespace ocl::kernels {

// Launches gpu.cl, cpu.cl or mma.cl, as the pass's tile says.
void run_tiled_pass(const char* name, const FlashPass& flash);

}  // namespace ocl::kernels
