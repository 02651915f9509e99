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
  EXPECT_THAT(arrange_devices(machine(), DeviceOrder::Fastest, DriverChoice::Vendor),
              ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(arrange_devices(machine(), DeviceOrder::Platform, DriverChoice::Vendor),
              ElementsAre(0, 1, 2, 3));
}

TEST(DeviceOrder, VisibleDevicesPickFromItUpToTheFirstBadNumber) {
  EXPECT_THAT(pick_visible({3, 2, 1, 0}, {3, 1, -1, 0}), ElementsAre(0, 2));
}

TEST(DeviceOrder, ListsACardOnceUnderTheChosenDriver) {
  const auto card = [](const char* name, const char* platform, uint32_t bus, int64_t gibibytes) {
    return DeviceInfo{.name = name,
                      .platform = platform,
                      .kind = DeviceKind::DiscreteGpu,
                      .memory_bytes = gibibytes << 30,
                      .pci_address = PciAddress{0, bus, 0}};
  };
  // Mesa states more memory for the Arc, and the Radeon has no other driver.
  const std::vector devices = {card("zink (Arc)", "rusticl", 3, 16), card("Arc", "rusticl", 3, 16),
                               card("Arc", "Intel(R) OpenCL Graphics", 3, 15),
                               card("RX 580", "rusticl", 4, 8)};
  const auto listed = [&](DriverChoice choice, DeviceOrder order = DeviceOrder::Fastest) {
    return arrange_devices(devices, order, choice);
  };
  EXPECT_THAT(listed(DriverChoice::Vendor), ElementsAre(2, 3));
  EXPECT_THAT(listed(DriverChoice::Mesa), ElementsAre(1, 3));
  EXPECT_THAT(listed(DriverChoice::All), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(listed(DriverChoice::Vendor, DeviceOrder::Platform), ElementsAre(0, 1, 2, 3));
}

}  // namespace
}  // namespace ocl::test
