#include "arrays.h"
#include "kernels/elementwise.h"
#include "kernels/matmul.h"

namespace ocl::test {
namespace {

using namespace kernels;

// Checks a @ b + addend. `transposed` stores both factors the other way round.
void check_product(const Extents& size, bool transposed, const Tiling& tiling,
                   DType dtype = DType::F32) {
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
  const std::vector<Tile> tiles = gpu_tiles(launch::launcher(0).target(), {DType::F32});
  ASSERT_FALSE(tiles.empty());
  for (const Tile& tile : tiles) {
    SCOPED_TRACE(text("tile {} x {} x {}", tile.rows, tile.columns, tile.depth));
    check_product({2, 131, 139, 43}, false, {tile});
    check_product({2, 132, 140, 44}, true, {tile});
  }
}

TEST_F(GpuSchedules, EveryTensorCoreTileIsRightOnRaggedSizes) {
  const ir::Target& target = launch::launcher(0).target();
  if (!has_tensor_cores(target, DType::F16)) GTEST_SKIP() << "needs an NVIDIA GPU";
  for (const Tile& tile : gpu_tiles(target, {DType::F16})) {
    SCOPED_TRACE(
        text("tile {} x {}, {} sums", tile.rows, tile.columns, tile.item_rows * tile.item_columns));
    for (const bool transposed : {false, true}) {
      check_product({2, 131, 139, 173}, transposed, {tile}, DType::F16);
      check_product({2, 136, 152, 168}, transposed, {tile, 2}, DType::BF16);
      check_product({1, 136, 139, 8}, transposed, {tile}, DType::F16);
    }
  }
}

TEST_F(GpuSchedules, SplitsMayOutnumberTheSteps) {
  const Tile tile = gpu_tiles(launch::launcher(0).target(), {DType::F32}).back();
  check_product({2, 20, 36, 100}, false, {tile, 3});
  check_product({2, 20, 36, 100}, false, {tile, 50});
}

}  // namespace
}  // namespace ocl::test
