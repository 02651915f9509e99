#pragma once

#include "ir/target.h"
#include "runtime/device_info.h"

namespace ocl::launch {

// What a family of GPUs has. The fields are ir::Target's; target_for keeps those that the driver
// lets a kernel use.
struct Architecture {
  const char* name;
  // Words, any of which is part of the name that some driver gives such a device, or of its chip's.
  const char* chips;
  int registers = ir::kUsualRegisters;
  bool has_large_register_mode = false;
  int subgroup_width = 0;  // under the vendor's own driver
  bool packed_fp16 = false;
  bool mixed_fma = false;
  bool dot2_fp16 = false;
  bool dot4_int8 = false;
  bool converts_slowly = false;
  ir::MatrixInstructions matrix_instructions = {};
  bool has_wgmma = false;
};

const Architecture& architecture_of(const runtime::DeviceInfo& device);

}  // namespace ocl::launch
