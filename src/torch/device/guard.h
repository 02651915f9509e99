#pragma once

#include <c10/core/Device.h>

namespace ocl::aten {

// Of the calling thread. Reading it touches no driver.
c10::DeviceIndex current_device();
// Returns the one before.
c10::DeviceIndex exchange_device(c10::DeviceIndex index);

// Plain "ocl" means the current device.
c10::Device resolve(c10::Device device);

// 0 if the drivers cannot be listed; whoever then asks for a device gets the reason.
c10::DeviceIndex device_count() noexcept;

}  // namespace ocl::aten
