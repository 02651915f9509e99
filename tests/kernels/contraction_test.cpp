#include <gmock/gmock.h>

#include <array>

#include "arrays.h"
#include "kernels/contraction/matmul.h"
#include "kernels/fused/kernel.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::test {
namespace {

using namespace kernels;

// Checks a @ b + addend. `transposed` stores both factors the other way round.
void check_product(const Extents& size, bool transposed, const Tiling& tiling,
                   DType dtype = DType::F32, Precision precision = {}) {
  const auto [batches, rows, columns, depth] = size;
  const auto factor = [&](const Array& array, const Scratch& typed, int64_t height, int64_t width) {
    copy(typed.view(), array.view());
    return typed.view().with_layout(
        {size.batches, height, width},
        transposed ? Dims{height * width, 1, height} : Dims{height * width, width, 1});
  };
  const Array a({batches * rows * depth});
  const Array b({batches * depth * columns});
  const Array addend({columns});
  const Array out({batches, rows, columns});
  const Scratch typed_a(0, dtype, a.view().sizes);
  const Scratch typed_b(0, dtype, b.view().sizes);
  const View left = factor(a, typed_a, rows, depth);
  const View right = factor(b, typed_b, depth, columns);
  Contraction product = matmul(out.view(), left, right);
  product.addend = read(addend.view());
  product.precision = {tiling.tile.uses_matrix_unit(), precision.allows_half_sums};
  contract("test", product, tiling);

  std::vector<float> expected;
  for (int64_t i = 0; i < out.view().count(); ++i) {
    const int64_t batch = i / (rows * columns);
    const int64_t row = i / columns % rows;
    float sum = addend[i % columns];
    for (int64_t k = 0; k < depth; ++k) {
      sum += a[batch * left.strides[0] + row * left.strides[1] + k * left.strides[2]] *
             b[batch * right.strides[0] + k * right.strides[1] + i % columns * right.strides[2]];
    }
    expected.push_back(sum);
  }
  EXPECT_EQ(out.download(), expected);
}

TEST_F(GpuSchedules, EveryTileIsRightOnRaggedSizes) {
  const std::vector<Tile> tiles = fitting_tiles(launch::launcher(0).target(), {DType::F32});
  ASSERT_FALSE(tiles.empty());
  for (const Tile& tile : tiles) {
    SCOPED_TRACE(text("tile {} x {} x {}", tile.rows, tile.columns, tile.depth));
    check_product({2, 131, 139, 43}, false, {tile});
    check_product({2, 132, 140, 44}, true, {tile});
  }
}

// The sizes end inside a tile, a panel, a transposed square and a turn of prefetches.
TEST(CpuProduct, IsRightOnRaggedSizes) {
  const ir::Target& target = launch::launcher(0).target();
  if (!target.is_cpu()) GTEST_SKIP() << "the device is no CPU";
  for (const DType dtype : {DType::F32, DType::F64}) {
    if (dtype == DType::F64 && !target.fp64) continue;
    const Tile tile = fitting_tiles(target, {dtype}).front();
    for (const bool transposed : {false, true}) {
      SCOPED_TRACE(text("{}, transposed: {}", name_of(dtype), transposed));
      check_product({2, 199, 275, 333}, transposed, {tile}, dtype);
      check_product({2, 5, 3, 7}, transposed, {tile}, dtype);
    }
  }
}

TEST_F(ManyRegisterSchedules, AProductThatReadsAheadIsRightOnRaggedSizes) {
  const Tile tile = fitting_tiles(launch::launcher(0).target(), {DType::F32}).front();
  check_product({2, 131, 139, 43}, false, {tile});
  check_product({2, 132, 140, 44}, true, {tile, 7});
}

TEST_F(FewRegisterSchedules, TheLargestGroupIsRightOnRaggedSizes) {
  const Factors gathered = {.dtype = DType::F32, .has_long_runs = false};
  check_product({2, 131, 139, 43}, false,
                {fitting_tiles(launch::launcher(0).target(), gathered).front()});
}

// Without an instruction for them, products of words are spelled out in plain OpenCL C.
class PackedSchedules : public GpuSchedules {
 protected:
  ir::Target target() const override {
    ir::Target target = launch::without(launch::Feature::Matrix, GpuSchedules::target());
    target.mixed_fma = target.dot4_int8 = true;
    return target;
  }

  // Runs of four words, of one, and single elements, along the depth and across it.
  void check_layouts(const Factors& factors, WordFormat format) const {
    ASSERT_EQ(word_format_for(target(), factors), format);
    const std::vector<Tile> tiles = fitting_tiles(target(), factors);
    check_product({2, 132, 140, 48}, false, {tiles.front()}, factors.dtype, factors.precision);
    check_product({2, 36, 40, 204}, true, {tiles.back(), 2}, factors.dtype, factors.precision);
    check_product({2, 35, 37, 43}, false, {tiles.back()}, factors.dtype, factors.precision);
  }
};

TEST_F(PackedSchedules, PairsOfHalvesAreRight) {
  check_layouts({DType::F16}, WordFormat::HalfPairs);
}
TEST_F(PackedSchedules, FourBytesAreRight) { check_layouts({DType::I8}, WordFormat::Bytes); }

TEST_F(PackedSchedules, SumsInFloat16AreRight) {
  if (!target().packed_fp16) GTEST_SKIP() << "needs cl_khr_fp16";
  check_layouts({DType::F16, {.allows_half_sums = true}}, WordFormat::HalfSums);
}

// float16 x float32, as MLIR allows. No 16-bit type holds 1 + 2^-12.
void expect_wider_factor_is_kept() {
  constexpr int kSize = 32;
  constexpr float kWide = 1 + 0x1p-12F;
  const Scratch a(0, DType::F16, {kSize, kSize});
  const Scratch b(0, DType::F32, {kSize, kSize});
  const Array out({kSize, kSize});
  fill(a.view(), 1);
  fill(b.view(), kWide);
  fused::Kernel& kernel = fused::Kernel::of(R"(kernel mixed
      n = constant index 32
      count = constant index 1024
      i = loop index n
      j = loop index n
      k = inner_loop index n
      a = buffer f16 count
      b = buffer f32 count
      out = buffer f32 count
      row = multiply index i n
      column = multiply index j n
      ik = add index row k
      jk = add index column k
      ij = add index row j
      x = load f32 a ik
      y = load f32 b jk
      sum = product f32 x y
      store f32 out ij sum)");
  const fused::Argument arguments[] = {
      {a.view().address}, {b.view().address}, {out.view().address}};
  kernel.run(0, arguments);
  EXPECT_THAT(out.download(), testing::Each(kSize * kWide));
}

TEST_P(EachMatrixUnit, AWiderFactorIsNotRounded) { expect_wider_factor_is_kept(); }
TEST_F(PackedSchedules, AWiderFactorIsNotRounded) { expect_wider_factor_is_kept(); }

// Each kernel that is compiled takes another combination of type, layout and alignment. The
// imitation is slow, so it gets one for each tile.
void check_on_matrix_unit(const std::vector<Tile>& tiles, DType dtype, bool is_emulated) {
  constexpr int kVariants = 4;
  ASSERT_FALSE(tiles.empty());
  int turn = 0;
  for (const Tile& tile : tiles) {
    const DType stored = dtype == DType::F16 && turn % 3 == 0 ? DType::BF16 : dtype;
    const int64_t batches = is_emulated ? 1 : 2;
    const int64_t rows = is_emulated ? 64 : tile.rows;
    const int64_t columns = is_emulated ? 64 : tile.columns;
    const int64_t depth = int64_t{tile.stages} * tile.depth;  // uses each stage, then one again
    for (int variant = 0; variant < (is_emulated ? 1 : kVariants); ++variant, ++turn) {
      const int64_t run = std::array{8, 1, 4, 2}[turn / 2 % 4];
      SCOPED_TRACE(text("{}, tile {} x {} x {}, turn {}", name_of(stored), tile.rows, tile.columns,
                        tile.depth, turn));
      check_product({batches, rows + run, columns + 3 * run, depth + run}, turn % 2 == 1,
                    {tile, 1 + turn % 5 / 4}, stored);
    }
  }
}

TEST_P(EachMatrixUnit, EveryTileIsRightOnRaggedSizes) {
  for (const DType dtype : {DType::F16, DType::F32}) {
    if (target().matrix_instruction(dtype) == nullptr) continue;
    check_on_matrix_unit(fitting_tiles(target(), {dtype, {.allows_tf32 = true}}), dtype,
                         is_emulated());
  }
}

TEST_F(WgmmaSchedules, EveryTileIsRightOnRaggedSizes) {
  std::vector<Tile> tiles = fitting_tiles(target(), {DType::F16});
  std::erase_if(tiles, [](const Tile& tile) { return tile.kind != Tile::Kind::Wgmma; });
  check_on_matrix_unit(tiles, DType::F16, is_emulated());
}

TEST_F(GpuSchedules, SplitsMayOutnumberTheSteps) {
  const Tile tile = fitting_tiles(launch::launcher(0).target(), {DType::F32}).back();
  check_product({2, 20, 36, 100}, false, {tile, 3});
  check_product({2, 20, 36, 100}, false, {tile, 50});
}

}  // namespace
}  // namespace ocl::test
