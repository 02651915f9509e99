#include "arrays.h"
#include "kernels/quantized/product.h"

namespace ocl::test {
namespace {

using namespace kernels;

TEST_F(GpuSchedules, Int4ProductsOfFewRowsAreRightOnRaggedSizes) {
  constexpr int64_t kDepth = 4160;
  constexpr int64_t kColumns = 24;
  constexpr int64_t kGroup = 64;
  std::minstd_rand random(1);
  std::vector<uint8_t> pairs(kColumns * kDepth / 2);
  for (uint8_t& pair : pairs) pair = static_cast<uint8_t>(random());
  const Scratch packed(0, DType::U8, {kColumns, kDepth / 2});
  runtime::device(0).queue().upload(packed.view().address, pairs.data(), pairs.size());
  const Array scales({kDepth / kGroup, kColumns, 2});

  for (const int64_t rows : {1, 5}) {
    const Array x({rows, kDepth});
    const Array out({rows, kColumns});
    multiply_int4(out.view(), x.view(), packed.view(), scales.view());

    std::vector<float> expected(rows * kColumns);
    for (int64_t i = 0; i < rows * kColumns; ++i) {
      const int64_t column = i % kColumns;
      for (int64_t k = 0; k < kDepth; ++k) {
        const int pair = pairs[(column * kDepth + k) / 2];
        const auto level = static_cast<float>(k % 2 == 0 ? pair >> 4 : pair & 15);
        const int64_t scale = 2 * (k / kGroup * kColumns + column);
        expected[i] +=
            x[i / kColumns * kDepth + k] * ((level - 8) * scales[scale] + scales[scale + 1]);
      }
    }
    EXPECT_EQ(out.download(), expected);
  }
}

}  // namespace
}  // namespace ocl::test
