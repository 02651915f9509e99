#pragma once

#include <cstdint>

#include "ir/matrix_instruction.h"
#include "support/driver_faults.h"

namespace ocl::ir {

// How a device wants its work: many small work-items that share local memory, or a few large ones
// that loop over vectors.
enum class Style : uint8_t { Gpu, Cpu };

// Whose additions to OpenCL C the driver's compiler takes: NVIDIA's inline PTX, the built-ins of
// Clang for AMD's GPUs, or Intel's extensions.
enum class Dialect : uint8_t { Standard, Ptx, Amdgcn, Intel };

constexpr int kUsualRegisters = 128;

// All that passes and schedules may know of a device. It is plain data, so that code for any device
// can be generated without it. The defaults describe a GPU with bare OpenCL C 1.2.
struct Target {
  Style style = Style::Gpu;
  Dialect dialect = Dialect::Standard;
  const char* architecture = "unknown";  // only to show
  int compute_units = 1;
  int max_group_size = 256;
  int64_t local_memory_bytes = 32768;
  int vector_lanes = 4;  // floats in a CPU's register, or in one of a GPU's memory accesses

  // The 32-bit registers that a work-item can take, without spills and with enough others running
  // beside it. Kernels with matrix instructions may take 255.
  int registers = kUsualRegisters;
  // Intel's Arc gives a kernel that asks for it twice the registers, and half the threads.
  bool has_large_register_mode = false;
  // This many neighbouring work-items can shuffle values. 0: none.
  int subgroup_width = 0;
  bool asks_for_subgroup_width = false;  // or else Intel's compiler might choose a narrower one

  bool fp64 = false;
  bool int64_atomics = false;
  bool float_atomics = false;  // an addition of float32 in global memory
  bool exact_divide_sqrt = false;
  bool flushes_denormals = false;  // even if the device has them

  bool packed_fp16 = false;  // two float16 multiply-adds in one instruction
  bool mixed_fma = false;    // a float32 multiply-add takes float16 factors at no cost
  bool dot2_fp16 = false;    // two float16 products, added to a float32
  bool dot4_int8 = false;    // four int8 products, added to an int32
  // Turning a byte into a float takes several times as long as a multiply-add.
  bool converts_slowly = false;

  MatrixInstructions matrix_instructions = {};
  // Imitates them slowly, which lets any device test the kernels that are built on them.
  bool emulates_matrix = false;
  // The local memory of kernels that use wgmma, which has a limit of its own. 0: no wgmma.
  int64_t wgmma_local_memory_bytes = 0;

  DriverFaults faults;

  bool is_cpu() const { return style == Style::Cpu; }
  bool has_few_registers() const { return registers < kUsualRegisters; }
  bool has_many_registers() const { return registers > kUsualRegisters; }
  // Null if there is none for factors of this type.
  const MatrixInstruction* matrix_instruction(DType dtype) const {
    for (const MatrixInstruction& instruction : matrix_instructions) {
      if (instruction.dtype == dtype) return &instruction;
    }
    return nullptr;
  }
};

}  // namespace ocl::ir
