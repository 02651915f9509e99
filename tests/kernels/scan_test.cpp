#include "kernels/reduction/scan.h"

#include "arrays.h"

namespace ocl::test {
namespace {

using namespace kernels;

TEST_F(GpuSchedules, ScanIsRightOnRaggedSizes) {
  for (const int64_t length : {255, 301, 1001, 9001}) {
    const Array in({3, length});
    const Array out({3, length});
    scan("test", kSum, out.view(), in.view(), 1);
    std::vector<float> expected(3 * length);
    for (int64_t i = 0; i < 3 * length; ++i) {
      expected[i] = in[i] + (i % length == 0 ? 0 : expected[i - 1]);
    }
    EXPECT_EQ(out.download(), expected) << length;
  }
}

}  // namespace
}  // namespace ocl::test
