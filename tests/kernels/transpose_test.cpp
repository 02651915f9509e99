#include "kernels/pointwise/transpose.h"

#include "arrays.h"

namespace ocl::test {
namespace {

using namespace kernels;

TEST_F(GpuSchedules, TilesTransposeRaggedPlanes) {
  for (const Dims& sizes : {Dims{3, 17, 401}, Dims{2, 129, 95}, Dims{5, 64, 64}}) {
    const int64_t height = sizes[1];
    const int64_t width = sizes[2];
    const Array in(sizes);
    const Array out({sizes[0], width, height});
    ASSERT_TRUE(copy_in_tiles(write(out.view()), read(in.view().transposed(1, 2))));
    std::vector<float> expected(product(sizes));
    for (int64_t i = 0; i < product(sizes); ++i) {
      const int64_t within = i % (height * width);
      expected[i - within + within % width * height + within / width] = in[i];
    }
    EXPECT_EQ(out.download(), expected);
  }
}

}  // namespace
}  // namespace ocl::test
