#pragma once

#include <atomic>
#include <cstdint>

namespace ocl::launch {

// Since the process started, over all devices.
struct Counters {
  std::atomic<int64_t> launches = 0;
  std::atomic<int64_t> kernels = 0;   // made ready, from source or from the disk cache
  std::atomic<int64_t> compiles = 0;  // driver builds from source; loading a binary is not one
};

inline constinit Counters counters;

// Of the calling thread, less those that were taken back. It tells whether an operator has begun.
inline constinit thread_local int64_t own_launches = 0;

inline void count_launch() {
  counters.launches.fetch_add(1, std::memory_order_relaxed);
  ++own_launches;
}

}  // namespace ocl::launch
