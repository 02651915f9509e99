#pragma once

#include "runtime/device.h"
#include "runtime/opencl.h"

namespace ocl::runtime {

struct Segment {
  cl::Buffer buffer;
  int device = 0;
  uint64_t serial = 0;  // unlike its number and its cl_mem, never used again
};

// Throws unless `address` is in live memory of this device.
const Segment& segment_at(Address address, const Connection& device);

// Of all that any device has had.
int64_t largest_segment_bytes();

class BufferSource final : public SegmentSource {
 public:
  BufferSource(Device& device, const Connection& connection)
      : device_(device), connection_(with_new_queue(connection)) {}

  Address acquire(int64_t bytes) override;
  void release(Address start) override;

 private:
  Device& device_;
  std::unique_ptr<Connection> connection_;  // a queue that no kernel holds up
};

}  // namespace ocl::runtime
