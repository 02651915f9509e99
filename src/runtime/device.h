#pragma once

#include <memory>

#include "runtime/allocator.h"
#include "runtime/device_info.h"
#include "runtime/queue.h"

namespace ocl::runtime {

// An opened device. It lives until the process ends.
class Device {
 public:
  explicit Device(int index);
  ~Device();

  const DeviceInfo& info() const;
  const Connection& connection() const { return *connection_; }
  Queue& queue() { return queue_; }
  Allocator& allocator() { return allocator_; }
  // Memory for good, outside the allocator and its statistics.
  Address reserve(int64_t bytes);

 private:
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<SegmentSource> source_;
  Queue queue_;
  Allocator allocator_;
};

// These load the drivers, but open no device.
int device_count();
const DeviceInfo& device_info(int index);

// Opens the device at its first use.
Device& device(int index);
// Null if it has not been opened. Touches no driver.
Device* opened_device(int index);
std::vector<Device*> opened_devices();

// Drivers do not survive a fork. True in a child whose parent had loaded them.
bool is_in_bad_fork();

}  // namespace ocl::runtime
