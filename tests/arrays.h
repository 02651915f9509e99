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

// Runs a test under GPU schedules, whatever device 0 is. The Python tests cover its own. On Intel's
// CPU runtime, TEST_SUBGROUP_WIDTH adds subgroups of that width and float16 arithmetic.
class GpuSchedules : public testing::Test {
 protected:
  static ir::Target native() { return launch::target_for(runtime::device_info(0)); }

  virtual ir::Target target() const {
    ir::Target target = native();
    target.style = ir::Style::Gpu;
    target.vector_lanes = 4;
    target.compute_units = 20;
    if (const char* width = std::getenv("TEST_SUBGROUP_WIDTH")) {
      target.dialect = ir::Dialect::Intel;
      target.subgroup_width = std::stoi(width);
      target.asks_for_subgroup_width = target.packed_fp16 = true;
    }
    return target;
  }

  void SetUp() override { launch::launcher(0).retarget(target()); }

  // A failed self-test would leave the test to pass on other kernels.
  void TearDown() override {
    const ir::Target& now = launch::launcher(0).target();
    if (!IsSkipped() && !expects_failed_self_test_) {
      EXPECT_EQ(features_of(now), features_of(target()));
    }
    launch::launcher(0).retarget(native());
  }

  void expect_failed_self_test() { expects_failed_self_test_ = true; }

 private:
  static std::tuple<int, size_t, int64_t, bool, bool> features_of(const ir::Target& it) {
    return {it.subgroup_width, it.matrix_instructions.size(), it.wgmma_local_memory_bytes,
            it.packed_fp16, it.dot4_int8};
  }

  bool expects_failed_self_test_ = false;
};

template <int kRegisters>
class SchedulesForRegisters : public GpuSchedules {
  ir::Target target() const override {
    ir::Target target = GpuSchedules::target();
    if (target.faults.loop_limit == 0) target.registers = kRegisters;
    target.faults.duplicates_loop_state = kRegisters < 128;
    return target;
  }
};
using ManyRegisterSchedules = SchedulesForRegisters<255>;
using FewRegisterSchedules = SchedulesForRegisters<120>;

// The same with one kind of matrix instructions: the device's own, or else an imitation.
class MatrixSchedules : public GpuSchedules {
 protected:
  virtual ir::MatrixInstructions instructions() const { return ir::kNvidiaMma; }
  bool is_emulated() const { return native().matrix_instructions.data() != instructions().data(); }

  ir::Target target() const override {
    ir::Target target = GpuSchedules::target();
    target.matrix_instructions = instructions();
    target.emulates_matrix = is_emulated();
    target.wgmma_local_memory_bytes = 0;
    return target;
  }

  void SetUp() override {
    if (is_emulated() && native().local_memory_bytes < (64 << 10)) {
      GTEST_SKIP() << "needs the instructions, or 64 KiB of local memory to imitate them";
    }
    GpuSchedules::SetUp();
  }
};

// Once for each vendor's.
class EachMatrixUnit : public MatrixSchedules, public testing::WithParamInterface<size_t> {
 protected:
  ir::MatrixInstructions instructions() const override {
    return ir::kAllMatrixInstructions[GetParam()];
  }
};

// NVIDIA's, with wgmma as well.
class WgmmaSchedules : public MatrixSchedules {
 protected:
  static constexpr int64_t kImitatedMemory = 227 << 10;

  ir::Target target() const override {
    ir::Target target = MatrixSchedules::target();
    target.wgmma_local_memory_bytes =
        is_emulated() ? kImitatedMemory : native().wgmma_local_memory_bytes;
    return target;
  }

  void SetUp() override {
    if (is_emulated() ? native().local_memory_bytes < (256 << 10)
                      : native().wgmma_local_memory_bytes == 0) {
      GTEST_SKIP() << "needs wgmma, or 256 KiB of local memory to imitate it";
    }
    MatrixSchedules::SetUp();
  }
};

}  // namespace ocl::test
