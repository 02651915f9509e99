#pragma once

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "kernels/view.h"
#include "launch/targets.h"

namespace ocl::test {

// A contiguous float32 tensor on device 0, and the values that it started with. They are small
// whole numbers, so that sums of them are exact in any order.
class Array {
 public:
  explicit Array(const Dims& sizes) : memory_(0, ir::DType::F32, sizes), values_(product(sizes)) {
    static std::minstd_rand random(1);
    for (float& value : values_) value = static_cast<float>(random() % 7) - 3;
    runtime::device(0).queue().upload(view().address, values_.data(), bytes());
  }

  const kernels::View& view() const { return memory_.view(); }
  float operator[](int64_t i) const { return values_[i]; }

  std::vector<float> download() const {
    std::vector<float> now(values_.size());
    launch::launcher(0).download(now.data(), view().address, bytes());
    return now;
  }

 private:
  size_t bytes() const { return values_.size() * sizeof(float); }

  kernels::Scratch memory_;
  std::vector<float> values_;
};

// Runs a test under GPU schedules, whatever device 0 is. The Python tests cover its own.
class GpuSchedules : public testing::Test {
 protected:
  static ir::Target native() { return launch::target_for(runtime::device_info(0)); }

  void SetUp() override {
    ir::Target target = native();
    target.style = ir::Style::Gpu;
    target.vector_lanes = 4;
    target.compute_units = 20;
    launch::launcher(0).retarget(target);
  }
  void TearDown() override { launch::launcher(0).retarget(native()); }
};

}  // namespace ocl::test
