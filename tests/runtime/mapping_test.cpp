#include <numeric>

#include "arrays.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::test {
namespace {

using Purpose = runtime::Queue::Purpose;

TEST(Mapping, FollowsEarlierKernelsAndPrecedesLaterOnes) {
  if (!runtime::device_info(0).shares_host_memory()) GTEST_SKIP() << "it has its own memory";
  runtime::Queue& queue = runtime::device(0).queue();
  EXPECT_EQ(queue.prefers_visit(1 << 20), !runtime::device_info(0).faults.maps_through_copy);
  EXPECT_FALSE(queue.prefers_visit(4));

  const Array in({6});
  const Array out({6});
  kernels::fill(in.view(), 9);
  queue.visit(in.view().slice(0, 1, 3).address, 3 * sizeof(float), Purpose::Overwrite,
              [](void* mapped) {
                std::iota(static_cast<float*>(mapped), static_cast<float*>(mapped) + 3, 1.0F);
              });
  kernels::copy(out.view(), in.view());
  std::vector<float> seen(6);
  queue.visit(out.view().address, 6 * sizeof(float), Purpose::Read,
              [&](void* mapped) { std::copy_n(static_cast<float*>(mapped), 6, seen.begin()); });
  EXPECT_EQ(seen, (std::vector<float>{9, 1, 2, 3, 9, 9}));

  EXPECT_THROW(queue.visit(out.view().address, 4, Purpose::Read, [](void*) { fail("stopped"); }),
               Error);
  EXPECT_EQ(out.download(), seen);
}

}  // namespace
}  // namespace ocl::test
