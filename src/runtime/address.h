#pragma once

#include <cstdint>

namespace ocl::runtime {

// OpenCL 1.2 has no device pointers, yet PyTorch does arithmetic on them. An Address holds the
// number of a segment (one cl_mem) in its high bits and a byte offset in its low bits. Bit 62 is
// set, so that reading through one on the host faults rather than giving garbage. 0 is null.
using Address = uint64_t;

constexpr int kOffsetBits = 40;
constexpr uint32_t kMaxSegments = 1U << 18;

constexpr Address segment_start(uint32_t segment) {
  return (Address{1} << 62) | (Address{segment} << kOffsetBits);
}
constexpr uint32_t segment_number(Address address) {
  return static_cast<uint32_t>(address >> kOffsetBits) % kMaxSegments;
}
constexpr uint64_t offset_in_segment(Address address) {
  return address % (Address{1} << kOffsetBits);
}

}  // namespace ocl::runtime
