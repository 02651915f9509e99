#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "launch/targets.h"

namespace ocl::launch {

// A small exact problem that uses one feature, with factors of one type.
struct SelfTest {
  Feature feature;
  ir::DType dtype;
  // What the feature is taken to do. The verdict is stored under this.
  std::string (*claim)(const ir::Target& target, Feature feature, ir::DType dtype);
  bool (*is_right)(int device, Feature feature, ir::DType dtype);
};

// A device's target, which loses each feature that fails its self-test. Most GPUs' instructions
// could not be run while this code was written, and a wrong layout compiles and gives garbage.
class TestedTarget {
 public:
  TestedTarget(int device, const ir::Target& claimed) : device_(device) { reset(claimed); }

  // References stay valid, but then describe the past.
  const ir::Target& usual() const { return current_.load(std::memory_order_acquire)->usual; }
  const ir::Target& plain() const { return current_.load(std::memory_order_acquire)->plain; }

  // Runs the test if its verdict is not known, to this process or to the disk cache. After a false,
  // the target lacks the feature.
  bool passes(const SelfTest& test) {
    return (passed_.load(std::memory_order_acquire) & bit_of(test)) != 0 || decide(test);
  }

  // Forgets the verdicts. No other thread may be using the device.
  void reset(const ir::Target& claimed);

  // Whether this thread runs a self-test, which users' counters and traces do not see.
  static bool is_testing();

 private:
  struct Version {
    ir::Target usual;
    ir::Target plain;
  };

  static uint64_t bit_of(const SelfTest& test) {
    constexpr ir::DType kTypes[] = {ir::DType::F32, ir::DType::F16, ir::DType::BF16, ir::DType::I8};
    const auto type = std::ranges::find(kTypes, test.dtype) - kTypes;
    return uint64_t{1} << (static_cast<size_t>(test.feature) * std::size(kTypes) + type);
  }
  bool decide(const SelfTest& test);
  // Empty if it passes.
  std::string failure_of(const SelfTest& test) const;
  void publish(const ir::Target& target);

  int device_;
  std::mutex mutex_;
  std::deque<Version> versions_;
  std::atomic<const Version*> current_ = nullptr;
  std::atomic<uint64_t> passed_ = 0;
  std::vector<Feature> failed_;
};

}  // namespace ocl::launch
