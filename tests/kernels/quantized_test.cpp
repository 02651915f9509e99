#include "arrays.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/quantized/product.h"

namespace ocl::test {
namespace {

using namespace kernels;

// The sums are exact, so the result is rounded once, as the expected one is.
void check_int4(int64_t rows, int64_t columns, int64_t depth, int64_t group, DType dtype) {
  SCOPED_TRACE(text("{} rows of {}, groups of {}", rows, name_of(dtype), group));
  std::minstd_rand random(1);
  std::vector<uint8_t> pairs(columns * depth / 2);
  for (uint8_t& pair : pairs) pair = static_cast<uint8_t>(random());
  const Scratch packed(0, DType::U8, {columns, depth / 2});
  runtime::device(0).queue().upload(packed.view().address, pairs.data(), pairs.size());
  const Array scales({depth / group, columns, 2});
  const Array x({rows, depth});
  const Scratch typed_scales(0, dtype, scales.view().sizes);
  const Scratch typed_x(0, dtype, x.view().sizes);
  const Scratch typed_out(0, dtype, {rows, columns});
  copy(typed_scales.view(), scales.view());
  copy(typed_x.view(), x.view());
  const Array out({rows, columns});
  const auto download = [&] {
    copy(out.view(), typed_out.view());
    return out.download();
  };
  multiply_int4(typed_out.view(), typed_x.view(), packed.view(), typed_scales.view());
  const std::vector<float> actual = download();

  std::vector<float> sums(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    const int64_t column = i % columns;
    for (int64_t k = 0; k < depth; ++k) {
      const int pair = pairs[(column * depth + k) / 2];
      const auto level = static_cast<float>(k % 2 == 0 ? pair >> 4 : pair & 15);
      const int64_t scale = 2 * (k / group * columns + column);
      sums[i] += x[i / columns * depth + k] * ((level - 8) * scales[scale] + scales[scale + 1]);
    }
  }
  runtime::device(0).queue().upload(out.view().address, sums.data(), sums.size() * sizeof(float));
  copy(typed_out.view(), out.view());
  EXPECT_EQ(actual, download());
}

TEST_F(GpuSchedules, Int4ProductsOfFewRowsAreRightOnRaggedSizes) {
  for (const int64_t rows : {1, 5}) check_int4(rows, 24, 4160, 64, DType::F32);
}

TEST_F(MatrixSchedules, Int4ProductsAreRightOnRaggedSizes) {
  check_int4(3, 40, 1344, 64, DType::BF16);
  check_int4(35, 40, 192, 64, DType::F16);
  if (is_emulated()) return;  // each kernel takes long to compile
  for (const int64_t group : {32, 128, 256}) {
    for (const int64_t rows : {2, 11, 27}) {
      check_int4(rows, 72, 4864, group, rows == 11 ? DType::F16 : DType::BF16);
    }
  }
}

}  // namespace
}  // namespace ocl::test
