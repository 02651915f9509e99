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

// What later releases added.
#if __has_include(<torch/csrc/profiler/standalone/privateuse1_profiler.h>)
#define TORCH_OCL_HAS_PROFILER_REGISTRY
#endif
#if __has_include(<ATen/ops/_upsample_inter_area2d.h>)
#define TORCH_OCL_HAS_INTER_AREA
#endif
#if __has_include(<ATen/ops/_upsample_lanczos2d_aa.h>)
#define TORCH_OCL_HAS_LANCZOS
#endif

namespace ocl::aten {

// The lowest bit was BACKEND_DEFAULT before it was TIMING.
inline bool asks_for_timing(c10::EventFlag flag) { return (static_cast<int>(flag) & 1) != 0; }

}  // namespace ocl::aten
