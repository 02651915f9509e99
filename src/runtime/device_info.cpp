#include "runtime/device_info.h"

#include <charconv>
#include <numeric>
#include <tuple>

namespace ocl::runtime {
namespace {

// Vendors' compute units differ in size, so between GPUs memory is the better guide to speed.
auto rank(const DeviceInfo& device) {
  const int64_t throughput =
      int64_t{device.compute_units} * device.native_float_lanes * std::max(device.clock_mhz, 1);
  const int64_t gibibytes = device.kind == DeviceKind::DiscreteGpu ? device.memory_bytes >> 30 : 0;
  return std::tuple(device.kind, -gibibytes, -throughput);
}

// Lower is better. A vendor's own driver allows larger buffers than Mesa, and zink is a detour
// through Vulkan.
auto driver_rank(const DeviceInfo& device, DriverChoice choice) {
  return std::pair(device.is_on_mesa() != (choice == DriverChoice::Mesa),
                   device.name.starts_with("zink"));
}

// One driver may list several parts of a card, and these all stay.
bool has_better_driver(const DeviceInfo& device, const std::vector<DeviceInfo>& devices,
                       DriverChoice choice) {
  return device.pci_address && std::ranges::any_of(devices, [&](const DeviceInfo& other) {
           return other.pci_address == device.pci_address &&
                  driver_rank(other, choice) < driver_rank(device, choice);
         });
}

}  // namespace

int DeviceInfo::driver_major_version() const {
  int major = 0;
  std::from_chars(driver_version.data(), driver_version.data() + driver_version.size(), major);
  return major;
}

std::vector<size_t> arrange_devices(const std::vector<DeviceInfo>& devices, DeviceOrder order,
                                    DriverChoice choice) {
  std::vector<size_t> arranged(devices.size());
  std::iota(arranged.begin(), arranged.end(), 0);
  if (order == DeviceOrder::Platform) return arranged;
  if (choice != DriverChoice::All) {
    std::erase_if(arranged,
                  [&](size_t i) { return has_better_driver(devices[i], devices, choice); });
  }
  std::ranges::sort(arranged, {}, [&](size_t i) { return std::pair(rank(devices[i]), i); });
  return arranged;
}

std::vector<size_t> pick_visible(const std::vector<size_t>& arranged,
                                 const std::vector<int>& visible) {
  std::vector<size_t> picked;
  for (const int index : visible) {
    if (index < 0 || static_cast<size_t>(index) >= arranged.size()) break;
    if (std::ranges::count(picked, arranged[index]) == 0) picked.push_back(arranged[index]);
  }
  return picked;
}

}  // namespace ocl::runtime
