#pragma once

#include "ir/target.h"
#include "runtime/device_info.h"

namespace ocl::launch {

// What the device's architecture has and its driver offers, less what TORCH_OCL_DISABLE hides.
ir::Target target_for(const runtime::DeviceInfo& device);

// The parts of a target that go beyond plain OpenCL C, and have to pass a self-test.
enum class Feature : uint8_t { Subgroups, Matrix, Wgmma, HalfSums, DotProducts };

ir::Target without(Feature feature, ir::Target target);

// The same device with the narrowest vectors, small groups and no vendor's instructions.
ir::Target plainest(ir::Target target);

}  // namespace ocl::launch
