#include <gmock/gmock.h>

#include <deque>

#include "arrays.h"
#include "ir/statements.h"
#include "ir/subgroups.h"
#include "kernels/contraction/matmul.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/pointwise/elementwise.h"
#include "launch/counters.h"

namespace ocl::test {
namespace {

using namespace kernels;
using ir::FragmentBit;

INSTANTIATE_TEST_SUITE_P(, EachMatrixUnit,
                         testing::Range(size_t{0}, ir::kAllMatrixInstructions.size()),
                         [](const auto& it) {
                           return ir::kAllMatrixInstructions[it.param][0].name;
                         });

// What the kernels take for granted.
TEST(MatrixInstructions, HaveLayoutsThatTheKernelsCanUse) {
  for (const ir::MatrixInstructions rows : ir::kAllMatrixInstructions) {
    for (const ir::MatrixInstruction& it : rows) {
      SCOPED_TRACE(it.name);
      EXPECT_EQ(it.sums.elements() * it.subgroup_width, it.rows() * it.kColumns);
      EXPECT_GE(ir::FragmentLayout::vector_length(it.sums.inner), 2);
      if (it.dtype == DType::F32) continue;
      EXPECT_EQ(it.sums.outer, it.a.outer);
      ir::FragmentLayout::Bits as_factor = it.sums.inner;
      if (it.a.elements() > it.sums.elements()) {
        EXPECT_EQ(2 << as_factor[3].which, it.subgroup_width);
        as_factor[3] = {FragmentBit::Source::Element, 3};
      }
      EXPECT_EQ(as_factor, it.a.inner);
    }
  }
}

std::vector<float> product_in_float16(const Array& a, const Array& b) {
  const Scratch left(0, DType::F16, a.view().sizes);
  const Scratch right(0, DType::F16, b.view().sizes);
  copy(left.view(), a.view());
  copy(right.view(), b.view());
  const Array out({a.view().sizes[0], b.view().sizes[1]});
  contract("test", matmul(out.view(), left.view(), right.view()));
  return out.download();
}

TEST_P(EachMatrixUnit, ALayoutPlantedWrongFailsItsSelfTest) {
  static std::deque<ir::MatrixInstruction> planted;  // a launcher's keys hold their addresses
  ir::MatrixInstruction& wrong = planted.emplace_back(instructions()[0]);
  std::swap(wrong.sums.outer[0], wrong.sums.outer[1]);
  ir::Target mistaken = target();
  mistaken.matrix_instructions = {&wrong, 1};
  expect_failed_self_test();

  const Array a({24, 40});
  const Array b({40, 32});
  std::vector<float> expected(size_t{24} * 32);
  for (int i = 0; i < 24 * 32 * 40; ++i)
    expected[i / 40] += a[i / (32 * 40) * 40 + i % 40] * b[i % 40 * 32 + i / 40 % 32];
  for (const bool is_known : {false, true}) {
    launch::launcher(0).retarget(mistaken);
    const int64_t compiles = launch::counters.compiles;
    testing::internal::CaptureStderr();
    EXPECT_EQ(product_in_float16(a, b), expected);
    EXPECT_EQ(product_in_float16(a, b), expected);
    const std::vector<std::string> lines = split(testing::internal::GetCapturedStderr(), '\n');
    EXPECT_THAT(
        lines,
        testing::Contains(testing::HasSubstr("failed a self-test (a wrong result)")).Times(1));
    EXPECT_TRUE(launch::launcher(0).target().matrix_instructions.empty());
    if (is_known) {
      EXPECT_EQ(launch::counters.compiles, compiles);
    }
  }
}

TEST_F(GpuSchedules, AVerdictIsKeptOnDisk) {
  static int runs = 0;
  static const std::string claim = text("{}", std::random_device()());
  const launch::SelfTest test = {launch::Feature::DotProducts, DType::I8,
                                 [](const ir::Target&, launch::Feature, DType) { return claim; },
                                 [](int, launch::Feature, DType) { return ++runs > 0; }};
  for (int process = 0; process < 2; ++process) {
    launch::launcher(0).retarget(target());
    EXPECT_TRUE(launch::launcher(0).passes(test));
  }
  EXPECT_EQ(runs, 1);
}

TEST_F(GpuSchedules, SubgroupsNarrowerThanClaimedFailTheirSelfTest) {
  ir::Target mistaken = target();
  if (mistaken.dialect != ir::Dialect::Standard) GTEST_SKIP() << "the driver takes the claim";
  mistaken.subgroup_width = 256;
  launch::launcher(0).retarget(mistaken);
  expect_failed_self_test();
  EXPECT_EQ(tested_subgroup_width(0), 0);
  EXPECT_EQ(launch::launcher(0).target().subgroup_width, 0);
}

// Where the device has no subgroups, the shuffles go through local memory.
TEST_F(GpuSchedules, EveryTypeCanBeShuffled) {
  constexpr int kItems = 64;
  constexpr auto kSwap = [](ir::Kernel& /*kernel*/, Value out, Value in) {
    store(out, ir::local_id(), shuffle_xor(load(in, ir::local_id()), 4));
  };
  for (const DType dtype : {DType::Bool, DType::I8, DType::BF16, DType::I64, DType::C64}) {
    const Array numbers({kItems});
    const Scratch in(0, dtype, {kItems});
    const Scratch out(0, dtype, {kItems});
    copy(in.view(), numbers.view());
    launch::launcher(0).run("test", {1, kItems},
                            launch::with(kSwap, out.view().buffer(), in.view().buffer()));
    copy(numbers.view(), out.view());
    const std::vector<float> found = numbers.download();
    for (int i = 0; i < kItems; ++i) {
      const float given = numbers[i ^ 4];
      ASSERT_EQ(found[i], dtype == DType::Bool ? static_cast<float>(given != 0) : given)
          << name_of(dtype);
    }
  }
}

}  // namespace
}  // namespace ocl::test
