#pragma once

#include <ATen/core/PhiloxRNGEngine.h>

#include "kernels/random/random.h"

namespace ocl::aten {

// The words that kernels::Draws gives an element. A backward pass may draw its forward pass's
// numbers again, so they must be the same where only one of the two kernels is refused.
class HostDraws {
 public:
  HostDraws(kernels::RandomStream stream, uint64_t index) : stream_(stream), index_(index) {}

  uint32_t word() {
    constexpr int kDrawShift = 56;
    at::Philox4_32 engine(stream_.seed, stream_.offset, index_ / 4 | draws_++ << kDrawShift);
    for (uint64_t i = 0; i < index_ % 4; ++i) engine();
    return engine();
  }
  uint64_t long_word() {
    const uint64_t high = word();
    return high << 32 | word();
  }
  float unit() { return static_cast<float>(word() >> 8) * 0x1p-24F; }

 private:
  kernels::RandomStream stream_;
  uint64_t index_;
  uint64_t draws_ = 0;
};

}  // namespace ocl::aten
