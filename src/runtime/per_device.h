#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "runtime/device.h"

namespace ocl::runtime {

constexpr int kMaxDevices = 64;

// One T for each device, made from the device's index at first use. Reading takes no lock. They are
// never destroyed, as drivers may be gone by the time static destructors run.
template <class T>
class PerDevice {
 public:
  T* find(int index) const {
    if (index < 0 || index >= kMaxDevices) return nullptr;
    return slots_[index].load(std::memory_order_acquire);
  }

  T& get(int index) {
    if (T* made = find(index)) return *made;
    device_info(index);  // throws for an index that names no device
    const std::lock_guard lock(mutex_);
    if (slots_[index] == nullptr) slots_[index] = new T(index);
    return *slots_[index];
  }

 private:
  std::array<std::atomic<T*>, kMaxDevices> slots_{};
  std::mutex mutex_;
};

}  // namespace ocl::runtime
