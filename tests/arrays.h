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

  virtual ir::Target target() const {
    ir::Target target = native();
    target.style = ir::Style::Gpu;
    target.vector_lanes = 4;
    target.compute_units = 20;
    return target;
  }

  void SetUp() override { launch::launcher(0).retarget(target()); }
  void TearDown() override { launch::launcher(0).retarget(native()); }
};

class ManyRegisterSchedules : public GpuSchedules {
  ir::Target target() const override {
    ir::Target target = GpuSchedules::target();
    target.many_registers = native().faults.loop_limit == 0;
    return target;
  }
};

// The same with tensor cores: the device's own, or else an imitation.
class TensorCoreSchedules : public GpuSchedules {
 protected:
  static bool is_emulated() { return !native().ptx_matrix; }

  ir::Target target() const override {
    ir::Target target = GpuSchedules::target();
    target.many_registers = target.inline_ptx = !is_emulated();
    target.ptx_matrix = true;
    target.wgmma_local_memory_bytes = 0;
    return target;
  }

  void SetUp() override {
    if (is_emulated() && native().local_memory_bytes < (64 << 10)) {
      GTEST_SKIP() << "needs tensor cores, or 64 KiB of local memory to imitate them";
    }
    GpuSchedules::SetUp();
  }
};

// The same with wgmma as well.
class WgmmaSchedules : public TensorCoreSchedules {
 protected:
  static constexpr int64_t kImitatedMemory = 227 << 10;

  ir::Target target() const override {
    ir::Target target = TensorCoreSchedules::target();
    target.wgmma_local_memory_bytes =
        is_emulated() ? kImitatedMemory : native().wgmma_local_memory_bytes;
    return target;
  }

  void SetUp() override {
    if (is_emulated() ? native().local_memory_bytes < (256 << 10)
                      : native().wgmma_local_memory_bytes == 0) {
      GTEST_SKIP() << "needs wgmma, or 256 KiB of local memory to imitate it";
    }
    TensorCoreSchedules::SetUp();
  }
};

}  // namespace ocl::test
