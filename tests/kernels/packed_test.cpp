#include "arrays.h"
#include "kernels/packed/products.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::test {
namespace {

using namespace kernels;

// No two bytes make a float16 with the largest exponent, so all weights are finite.
void fill_with_blocks(const View& blocks) {
  std::minstd_rand random(2);
  std::vector<uint8_t> bytes(blocks.count());
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = random() & (i % 2 == 0 ? 0xff : 0xfb);
  }
  runtime::device(0).queue().upload(blocks.address, bytes.data(), bytes.size());
}

TEST_F(GpuSchedules, LevelsInMantissasEqualConvertedOnes) {
  for (const char* name : {"q4_0", "q5_1", "q8_0", "q3_k", "q6_k"}) {
    SCOPED_TRACE(name);
    const WeightFormat& format = weight_format(name);
    const Scratch blocks(0, ir::DType::U8,
                         {8, int64_t{512} / format.block_weights * format.block_bytes});
    fill_with_blocks(blocks.view());
    const auto weights = [&](bool converts_slowly) {
      ir::Target chosen = target();
      chosen.converts_slowly = converts_slowly;
      launch::launcher(0).retarget(chosen);
      const Array out({8, 512});
      unpack(out.view(), {format, blocks.view()}, std::nullopt);
      return out.download();
    };
    EXPECT_EQ(weights(true), weights(false));
  }
}

// The depth is the weights' rows, which end inside a tile. All sums are whole numbers.
TEST_F(MatrixSchedules, DecodedRunsPastTheDepthAreZeros) {
  constexpr int64_t kRows = 24;
  constexpr int64_t kDepth = 72;
  constexpr int64_t kColumns = 32;
  constexpr int64_t kBlockBytes = 34;
  std::vector<int8_t> bytes(kDepth * kBlockBytes);
  for (int64_t k = 0; k < kDepth; ++k) {
    bytes[k * kBlockBytes + 1] = 0x3c;  // a scale of 1
    for (int64_t j = 0; j < kColumns; ++j)
      bytes[k * kBlockBytes + 2 + j] = static_cast<int8_t>((k + j) % 9 - 4);
  }
  const Scratch blocks(0, ir::DType::U8, {kDepth, kBlockBytes});
  runtime::device(0).queue().upload(blocks.view().address, bytes.data(), bytes.size());
  const Array x({kRows, kDepth});
  const Array out({kRows, kColumns});
  const Scratch halves(0, ir::DType::F16, x.view().sizes);
  copy(halves.view(), x.view());
  multiply_packed_transposed(out.view(), halves.view(), {weight_format("q8_0"), blocks.view()});

  std::vector<float> expected(kRows * kColumns);
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    for (int64_t k = 0; k < kDepth; ++k) {
      expected[i] += x[i / kColumns * kDepth + k] *
                     static_cast<float>(bytes[k * kBlockBytes + 2 + i % kColumns]);
    }
  }
  EXPECT_EQ(out.download(), expected);
}

}  // namespace
}  // namespace ocl::test
