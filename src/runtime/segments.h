#pragma once

#include "runtime/allocator.h"
#include "runtime/opencl.h"

namespace ocl::runtime {

struct Segment {
  cl::Buffer buffer;
  const Connection* owner = nullptr;
  uint64_t serial = 0;  // unlike its number and its cl_mem, never used again
};

// Throws unless `address` is in live memory of this device.
const Segment& segment_at(Address address, const Connection& device);

class BufferSource final : public SegmentSource {
 public:
  explicit BufferSource(const Connection& connection) : connection_(connection) {}

  Address acquire(int64_t bytes) override;
  void release(Address start) override;

 private:
  const Connection& connection_;
};

}  // namespace ocl::runtime
