#include <gmock/gmock.h>

#include "arrays.h"
#include "kernels/fused/kernel.h"

namespace ocl::test {
namespace {

using namespace kernels::fused;
using testing::HasSubstr;
using testing::ThrowsMessage;

// out[x] = in[x / width + x % width * height], a transpose written with one flat loop.
constexpr const char* kTranspose = R"(
  kernel turn
  height = argument index
  width = argument index
  count = multiply index height width
  x = loop index count
  row = floor_divide index x width
  column = remainder index x width
  start = multiply index column height
  from = add index start row
  in = buffer f32 count
  out = buffer f32 count
  value = load f32 in from
  store f32 out x value)";

std::optional<Linear> last_sum(const Program& program, const LoopNest& nest) {
  return nest.linear(program.find(Opcode::Add).back());
}

TEST(FusedNest, DivisionAndModuloBecomeDimensions) {
  const Program program = parse(kTranspose);
  const LoopNest nest(program, {5, 7, 0, 0});
  EXPECT_EQ(nest.shape(), (Dims{5, 7}));
  EXPECT_EQ(last_sum(program, nest).value_or(Linear()).strides, (Dims{1, 5}));
}

TEST(FusedNest, ADivisionThatCutsNothingEvenlyIsLeftToTheKernel) {
  const Program program = parse(R"(
    kernel uneven
    count = constant index 10
    three = constant index 3
    x = loop index count
    third = floor_divide index x three
    sum = add index x third)");
  const LoopNest nest(program, {});
  EXPECT_EQ(nest.shape(), Dims{10});
  EXPECT_FALSE(last_sum(program, nest));
}

// The depth is a prime, so that the nest is never cut.
constexpr const char* kPackedIndex = R"(
  kernel packed
  first = argument index
  pitch = argument index
  divisor = argument index
  period = argument index
  rows = constant index 3
  depth = constant index 53
  row = loop index rows
  k = inner_loop index depth
  start = multiply index row pitch
  shifted = add index start first
  position = add index shifted k
  quotient = floor_divide index position divisor
  place = remainder index quotient period)";

std::optional<Packing> packing_for(const Dims& first_pitch_divisor_period) {
  const Program program = parse(kPackedIndex);
  return find_packing(program, LoopNest(program, first_pitch_divisor_period), program.size() - 1,
                      1);
}

TEST(FusedPacking, IsFoundForPowersOfTwo) {
  EXPECT_EQ(packing_for({0, 64, 1, 2}), (Packing{0, 1}));
  EXPECT_EQ(packing_for({32, 64, 32, 3}), Packing());
  EXPECT_FALSE(packing_for({0, 64, 3, 8}));
}

TEST(FusedPacking, HoldsInEveryRun) {
  for (int choice = 0; choice < 5 * 5 * 20 * 20; ++choice) {
    const int first = choice % 5 * 4;
    const int pitch = 48 + choice / 5 % 5 * 4;
    const int divisor = 1 + choice / 25 % 20;
    const int period = 1 + choice / 500;
    const std::optional<Packing> packing = packing_for({first, pitch, divisor, period});
    for (int i = 0; packing && i < 3 * 48; ++i) {
      const int lane = i % 16;
      const int position = first + i / 48 * pitch + i % 48;
      ASSERT_EQ(position / divisor % period - (position - lane) / divisor % period,
                packing->offset(lane))
          << first << " " << pitch << " " << divisor << " " << period;
    }
  }
}

TEST(FusedProgram, AFaultNamesItsLine) {
  const std::pair<const char*, const char*> faults[] = {
      {"a = frobnicate f32 n", "'frobnicate' is not an operation"},
      {"a = add index n m", "'m' is not defined"},
      {"a = constant f99 1", "'f99' is not a type"},
      {"a = load f32 n n", "operand 1 is of the wrong kind"},
      {"a = loop index", "does not take 0 operands"},
      {"n = constant index 2", "defined twice"}};
  for (const auto& [line, message] : faults) {
    const std::string source = text("kernel bad\nn = constant index 1\n{}", line);
    EXPECT_THAT([&] { parse(source); },
                ThrowsMessage<Error>(AllOf(HasSubstr(line), HasSubstr(message))));
  }
}

TEST_F(GpuSchedules, OneFusedKernelTransposesAnySize) {
  for (const auto& [height, width] : {std::pair(3, 5), {170, 131}, {1, 9}, {0, 4}}) {
    const Array in({width, height});
    const Array out({height, width});
    const Argument arguments[] = {
        {.number = height}, {.number = width}, {in.view().address}, {out.view().address}};
    Kernel::of(kTranspose).run(0, arguments);
    std::vector<float> expected(size_t{1} * height * width);
    for (int i = 0; i < height * width; ++i) expected[i] = in[i / width + i % width * height];
    EXPECT_EQ(out.download(), expected);
  }
}

// With s = x * weight and d = s - max(s) along a row: y = d * sum(d) + weight.
constexpr const char* kThreePasses = R"(
  kernel passes
  rows = argument index
  width = argument index
  count = multiply index rows width
  row = loop index rows
  column = inner_loop index width
  start = multiply index row width
  at = add index start column
  xs = buffer f32 count
  weights = buffer f32 width
  ys = buffer f32 count
  x = load f32 xs at
  weight = load f32 weights column
  scaled = multiply f32 x weight
  largest = reduce_max f32 scaled
  distance = subtract f32 scaled largest
  total = reduce_sum f32 distance
  product = multiply f32 distance total
  y = add f32 product weight
  store f32 ys at y)";

TEST_F(GpuSchedules, LaterPassesOverAHeldRowAreRight) {
  constexpr int kRows = 6001;
  constexpr int kWidth = 148;  // the last units of some work-items are missing
  const Array x({kRows, kWidth});
  const Array weight({kWidth});
  const Array y({kRows, kWidth});
  const Argument arguments[] = {{.number = kRows},
                                {.number = kWidth},
                                {x.view().address},
                                {weight.view().address},
                                {y.view().address}};
  Kernel::of(kThreePasses).run(0, arguments);

  std::vector<float> expected;
  for (int row = 0; row < kRows; ++row) {
    std::vector<float> scaled(kWidth);
    for (int i = 0; i < kWidth; ++i) scaled[i] = x[row * kWidth + i] * weight[i];
    const float largest = std::ranges::max(scaled);
    float total = 0;
    for (const float it : scaled) total += it - largest;
    for (int i = 0; i < kWidth; ++i) expected.push_back((scaled[i] - largest) * total + weight[i]);
  }
  EXPECT_EQ(y.download(), expected);
}

// y = max(x @ (levels * scale)^T + bias, 0) in float16, or with the levels alone as the factor.
std::string layer_source(bool computes_factor) {
  return text(R"(
    kernel layer
    rows = constant index 70
    columns = constant index 72
    depth = constant index 64
    count = multiply index rows columns
    position = loop index count
    k = inner_loop index depth
    row = floor_divide index position columns
    column = remainder index position columns
    row_start = multiply index row depth
    column_start = multiply index column depth
    at_x = add index row_start k
    at_levels = add index column_start k
    x = buffer f16 count
    levels = buffer f16 count
    bias = buffer f32 columns
    y = buffer f32 count
    a = load f32 x at_x
    b = load f32 levels at_levels
    shift = load f32 bias column
    scaled = multiply f32 b shift
    sum = product f32 a {}
    shifted = add f32 sum shift
    result = relu f32 shifted
    store f32 y position result)",
              computes_factor ? "scaled" : "b");
}

void check_layer(bool computes_factor) {
  const Array x({70, 64});
  const Array levels({72, 64});
  const Array bias({72});
  const Array y({70, 72});
  const kernels::Scratch narrow_x(0, ir::DType::F16, x.view().sizes);
  const kernels::Scratch narrow_levels(0, ir::DType::F16, levels.view().sizes);
  copy(narrow_x.view(), x.view());
  copy(narrow_levels.view(), levels.view());
  const Argument arguments[] = {{narrow_x.view().address},
                                {narrow_levels.view().address},
                                {bias.view().address},
                                {y.view().address}};
  Kernel::of(layer_source(computes_factor)).run(0, arguments);

  std::vector<float> expected;
  for (int row = 0; row < 70; ++row) {
    for (int column = 0; column < 72; ++column) {
      float sum = 0;
      for (int k = 0; k < 64; ++k) sum += x[row * 64 + k] * levels[column * 64 + k];
      expected.push_back(std::max(sum * (computes_factor ? bias[column] : 1) + bias[column], 0.0F));
    }
  }
  EXPECT_EQ(y.download(), expected);
}

TEST_F(MatrixSchedules, FusedProductsFinishAndComputeTheirFactor) {
  check_layer(false);
  check_layer(true);
}

TEST_F(WgmmaSchedules, FusedProductsFinishAndComputeTheirFactor) {
  check_layer(false);
  check_layer(true);
}

}  // namespace
}  // namespace ocl::test
