#pragma once

#include "kernels/attention/flash_pass.h"

namespace ocl::kernels {

// The Output pass for a few queries, which is bound by reading each key and value once.
void run_decoding_pass(const char* name, const FlashPass& flash);

}  // namespace ocl::kernels
