#pragma once

#include <string>

#include "ir/function.h"
#include "support/driver_faults.h"

namespace ocl::codegen {

// Definitions that go in front of a kernel's source, to steer a driver's compiler around its
// faults. They work on the text, so that unlike a pass they also reach hand-written OpenCL C.
std::string workarounds(const ir::Kernel& kernel, const std::string& source,
                        const DriverFaults& faults);

}  // namespace ocl::codegen
