#pragma once

#include <c10/core/Allocator.h>

namespace ocl::aten {

// Allocates on the current device.
c10::Allocator& device_allocator();

}  // namespace ocl::aten
