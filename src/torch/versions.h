#pragma once

#include "torch/aten.h"

// What differs between the supported releases of PyTorch.

#define TORCH_OCL_TORCH_AT_LEAST(major, minor) \
  (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= (major) * 100 + (minor))

// Named tensors left in 2.13, and with them the last parameter of a structured operator's outputs.
#if TORCH_OCL_TORCH_AT_LEAST(2, 13)
#define TORCH_OCL_NAMES_PARAMETER
#define TORCH_OCL_NAMES_ARGUMENT
#else
#define TORCH_OCL_NAMES_PARAMETER , [[maybe_unused]] at::DimnameList names
#define TORCH_OCL_NAMES_ARGUMENT , names
#endif

namespace ocl::aten {

// The lowest bit was BACKEND_DEFAULT before it was TIMING.
inline bool asks_for_timing(c10::EventFlag flag) { return (static_cast<int>(flag) & 1) != 0; }

}  // namespace ocl::aten
