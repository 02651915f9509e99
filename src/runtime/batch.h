#pragma once

#include <atomic>
#include <chrono>

namespace ocl::runtime {

// The commands of a queue since its last flush. Mesa starts none of them before the flush, and then
// submits them as one job, which is what a watchdog times. But a flush costs as much as several
// launches. So a batch ends when it has many commands, or enough work to be worth starting, or
// before it could take too long. Threads that share a queue can only move a flush a little.
class Batch {
 public:
  using Seconds = std::chrono::duration<float>;

  // Half of the two seconds after which a watchdog resets the device.
  static constexpr Seconds kLongest{1};

  // What a command may take on the slowest GPU. Both are 0 where nothing is known or at stake.
  struct Cost {
    Seconds expected{};
    Seconds worst{};
  };

  // While one exists, its thread is known to have more commands at once. So no flush is spent on
  // starting a batch early.
  class Burst {
   public:
    Burst() { ++bursts_; }
    ~Burst() { --bursts_; }
    Burst(const Burst&) = delete;
    Burst& operator=(const Burst&) = delete;
  };

  bool has_room_for(Cost cost) const { return load(worst_) + cost.worst <= kLongest; }
  // Returns whether the batch should now be flushed.
  bool add(Cost cost) {
    store(expected_, load(expected_) + cost.expected);
    store(worst_, load(worst_) + cost.worst);
    return ++commands_ >= kMostCommands || (bursts_ == 0 && load(expected_) >= kWorthStarting);
  }
  void clear() {
    commands_ = 0;
    store(expected_, {});
    store(worst_, {});
  }

 private:
  static constexpr int kMostCommands = 16;
  static constexpr Seconds kWorthStarting{0.002F};

  static Seconds load(const std::atomic<Seconds>& sum) {
    return sum.load(std::memory_order_relaxed);
  }
  static void store(std::atomic<Seconds>& sum, Seconds value) {
    sum.store(value, std::memory_order_relaxed);
  }

  static inline thread_local int bursts_ = 0;
  std::atomic<int> commands_ = 0;
  std::atomic<Seconds> expected_ = Seconds{};
  std::atomic<Seconds> worst_ = Seconds{};
};

}  // namespace ocl::runtime
