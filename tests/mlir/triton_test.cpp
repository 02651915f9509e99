#include <fstream>

#include "arrays.h"
#include "triton/kernel.h"

namespace ocl::test {
namespace {

constexpr int kRows = 64;
constexpr int kSize = 32;

void check_product(int warps) {
  std::ifstream file(TESTS_FOLDER "/mlir/samples/product.ttir");
  mlir::triton::Kernel kernel({std::istreambuf_iterator(file), {}}, "product.ttir");
  const Array a({kRows, kSize});
  const Array b({kSize, kSize});
  const Array out({kRows, kSize});
  const ir::Number addresses[] = {a.view().address, b.view().address, out.view().address};
  kernel.launch(0, {1, 1, 1}, addresses, warps);

  std::vector<float> expected;
  for (int row = 0; row < kRows; ++row) {
    std::vector<float> sums(kSize);
    for (int j = 0; j < kSize; ++j) {
      float first = 0;
      for (int k = 0; k < kSize; ++k) first += a[row * kSize + k] * b[j * kSize + k];
      for (int k = 0; k < kSize; ++k) sums[k] += 2 * first * b[j * kSize + k];
    }
    for (const float sum : sums) expected.push_back(sum - std::ranges::max(sums));
  }
  EXPECT_EQ(out.download(), expected);
}

TEST_F(GpuSchedules, TritonProducts) { check_product(4); }

TEST_F(GpuSchedules, TritonBlocksMoveToGlobalMemory) {
  ir::Target small = target();
  small.local_memory_bytes = 0;
  launch::launcher(0).retarget(small);
  check_product(2);
}

// With 8 warps, two share each row, so the first product reaches the second through local memory.
TEST_P(EachMatrixUnit, TritonProducts) {
  check_product(4);
  check_product(8);
}

}  // namespace
}  // namespace ocl::test
