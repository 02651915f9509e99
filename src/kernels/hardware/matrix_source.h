#pragma once

#include <initializer_list>

#include "ir/function.h"
#include "ir/target.h"
#include "launch/arguments.h"

// The OpenCL C that kernels with matrix instructions start with: a row's layouts as macros, a
// vendor's spelling or emulated.cl, and fragments.cl.
namespace ocl::kernels {

struct MatrixUnit {
  const ir::MatrixInstruction* instruction = nullptr;  // null in a kernel that uses none
  ir::Dialect dialect = ir::Dialect::Standard;
  bool is_emulated = false;
  bool is_hopper = false;

  static MatrixUnit of(const ir::Target& target, ir::DType dtype) {
    return {target.matrix_instruction(dtype), target.dialect, target.emulates_matrix,
            target.wgmma_local_memory_bytes > 0};
  }
  bool has_ldmatrix() const { return instruction->loads == ir::FragmentLoads::Ldmatrix; }

  MatrixUnit stage(launch::Arguments& arguments) const {
    return {arguments(launch::Constant{instruction}), arguments(dialect), arguments(is_emulated),
            arguments(is_hopper)};
  }
};

std::string matrix_source(const MatrixUnit& unit);

// Starts the kernel's handwritten source with that.
void use_matrix_unit(ir::Kernel& kernel, const MatrixUnit& unit);
// Adds `swap_lanes(value, mask)`, a shuffle_xor of floats.
void use_lane_swaps(ir::Kernel& kernel, const MatrixUnit& unit);
// Adds the instructions of wgmma.cl, for products with these numbers of columns.
void use_wgmma(ir::Kernel& kernel, const MatrixUnit& unit,
               std::initializer_list<int> column_counts);

// The local memory that emulated.cl takes for each subgroup.
constexpr int kEmulatorBytes = 2048;

}  // namespace ocl::kernels
