#pragma once

#include "ir/target.h"
#include "runtime/device_info.h"

namespace ocl::launch {

// What the driver reports, less what TORCH_OCL_DISABLE hides, plus the driver's known faults.
ir::Target target_for(const runtime::DeviceInfo& device);

}  // namespace ocl::launch
