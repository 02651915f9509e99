#pragma once

#include <cstdint>

#include "support/driver_faults.h"

namespace ocl::ir {

// How a device wants its work: many small work-items that share local memory, or a few large ones
// that loop over vectors.
enum class Style : uint8_t { Gpu, Cpu };

// All that passes and schedules may know of a device. It is plain data, so that code for any device
// can be generated without it. The defaults describe a GPU with bare OpenCL C 1.2.
struct Target {
  Style style = Style::Gpu;
  int compute_units = 1;
  int max_group_size = 256;
  int64_t local_memory_bytes = 32768;
  int vector_lanes = 4;  // floats in a CPU's register, or in one of a GPU's memory accesses

  bool fp64 = false;
  bool int64_atomics = false;
  bool exact_divide_sqrt = false;
  bool flushes_denormals = false;  // even if the device has them
  // Enough for 128 sums in a work-item. Only NVIDIA's GPUs are known to; Intel's Arc spills.
  bool many_registers = false;
  bool inline_ptx = false;
  bool ptx_matrix = false;  // mma.sync and ldmatrix, for float16, bfloat16 and TF32
  // The local memory of kernels that use wgmma, which has a limit of its own. 0: no wgmma.
  int64_t wgmma_local_memory_bytes = 0;

  DriverFaults faults;

  bool is_cpu() const { return style == Style::Cpu; }
};

}  // namespace ocl::ir
