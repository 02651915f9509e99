#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/driver_faults.h"
#include "support/options.h"

namespace ocl::runtime {

// From the kind that is usually fastest to the slowest.
enum class DeviceKind : uint8_t { DiscreteGpu, IntegratedGpu, Accelerator, Cpu };

struct PciAddress {
  uint32_t domain;
  uint32_t bus;
  uint32_t slot;

  bool operator==(const PciAddress&) const = default;
};

// What a driver says about a device.
struct DeviceInfo {
  std::string name;
  std::string vendor;
  std::string platform;
  std::string version;
  std::string driver_version;
  std::vector<std::string> extensions;
  DeviceKind kind = DeviceKind::Cpu;

  // AMD's compute units, NVIDIA's multiprocessors, Intel's Xe cores or subslices, a CPU's threads.
  int compute_units = 1;
  int clock_mhz = 0;
  int max_group_size = 1;
  int native_float_lanes = 1;
  int64_t local_memory_bytes = 0;
  int64_t memory_bytes = 0;
  int64_t max_allocation_bytes = 0;
  bool has_exact_divide_sqrt = false;
  bool has_timestamps = false;
  // Where the name does not tell: NVIDIA's "sm_90", or the version of Intel's graphics, "ip12.55".
  std::string chip = {};
  int narrowest_subgroup = 0;  // 0 if the driver does not say
  std::optional<bool> says_kernels_time_out = {};
  std::optional<PciAddress> pci_address = {};
  // Intel's driver makes a larger buffer only with a flag, and kernels reach all of it only with
  // the build option.
  std::optional<int64_t> unrestricted_above_bytes = {};
  std::string build_options = {};  // for every kernel, each after a space
  DriverFaults faults = {};

  bool is_on_mesa() const { return platform == "rusticl"; }
  // Whether the queues keep timestamps all the time, and not only for a profiler.
  bool times_every_command() const { return has_timestamps && !faults.profiling_stalls; }
  bool shares_host_memory() const {
    return kind == DeviceKind::IntegratedGpu || kind == DeviceKind::Cpu;
  }
  bool has_extension(std::string_view extension) const {
    return std::ranges::find(extensions, extension) != extensions.end();
  }
  // 0 if there is none to read, so that a strange version counts as an old one.
  int driver_major_version() const;
};

// From the table of known faults, and from the variables that override it.
DriverFaults known_faults(const DeviceInfo& device);

// Positions in `devices`, which is in platform order. The fastest order has each card once, unless
// all drivers are chosen; the platforms' order has what `clinfo` lists.
std::vector<size_t> arrange_devices(const std::vector<DeviceInfo>& devices, DeviceOrder order,
                                    DriverChoice choice);
// Picks from those positions. As with CUDA, the list ends at its first number that names no device.
std::vector<size_t> pick_visible(const std::vector<size_t>& arranged,
                                 const std::vector<int>& visible);

}  // namespace ocl::runtime
