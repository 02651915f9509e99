#include <gmock/gmock.h>

#include "runtime/device_info.h"

namespace ocl::test {
namespace {

using namespace runtime;
using testing::ElementsAre;

std::vector<DeviceInfo> machine() {
  return {{.kind = DeviceKind::Cpu, .compute_units = 64},
          {.kind = DeviceKind::IntegratedGpu, .memory_bytes = int64_t{32} << 30},
          {.kind = DeviceKind::DiscreteGpu, .memory_bytes = int64_t{4} << 30},
          {.kind = DeviceKind::DiscreteGpu, .memory_bytes = int64_t{16} << 30}};
}

TEST(DeviceOrder, IsFastestFirstOrThePlatforms) {
  EXPECT_THAT(arrange_devices(machine(), DeviceOrder::Fastest, {}), ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(arrange_devices(machine(), DeviceOrder::Platform, {}), ElementsAre(0, 1, 2, 3));
}

TEST(DeviceOrder, VisibleDevicesPickFromItUpToTheFirstBadNumber) {
  EXPECT_THAT(arrange_devices(machine(), DeviceOrder::Fastest, {{3, 1, -1, 0}}), ElementsAre(0, 2));
}

}  // namespace
}  // namespace ocl::test
