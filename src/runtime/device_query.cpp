// Asks a driver about a device, and gives its answers one meaning across drivers.

#include <array>
#include <sstream>

#include "runtime/opencl.h"

namespace ocl::runtime {
namespace {

// From extensions that older headers lack.
constexpr cl_device_info kPciBusInfoKhr = 0x410F;
constexpr cl_device_info kTopologyAmd = 0x4037;
constexpr cl_device_info kPciBusIdNv = 0x4008;
constexpr cl_device_info kPciSlotIdNv = 0x4009;
constexpr cl_device_info kPciDomainIdNv = 0x400A;
constexpr cl_device_info kSubgroupSizesIntel = 0x4108;
constexpr cl_device_info kIpVersionIntel = 0x4250;
constexpr cl_device_info kEusPerSubsliceIntel = 0x4254;

// Zeros if the driver has no answer.
template <class T>
T ask(const cl::Device& device, cl_device_info name) {
  T answer = {};
  return clGetDeviceInfo(device(), name, sizeof(T), &answer, nullptr) == CL_SUCCESS ? answer : T{};
}

DeviceKind kind_of(const cl::Device& device) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DeviceKind::Cpu;
  if ((type & CL_DEVICE_TYPE_GPU) == 0) return DeviceKind::Accelerator;
  return ask<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE ? DeviceKind::IntegratedGpu
                                                                        : DeviceKind::DiscreteGpu;
}

std::optional<PciAddress> pci_address_of(const cl::Device& device, const DeviceInfo& info) {
  if (info.has_extension("cl_khr_pci_bus_info")) {
    const auto [domain, bus, slot, function] = ask<std::array<cl_uint, 4>>(device, kPciBusInfoKhr);
    // Bus 0's first slot is the host's bridge, and so the answer of a driver that does not know.
    if (bus != 0 || slot != 0) return PciAddress{domain, bus, slot};
  }
  if (info.has_extension("cl_amd_device_attribute_query")) {
    const auto topology = ask<std::array<uint8_t, 24>>(device, kTopologyAmd);
    if (topology[0] == 1) return PciAddress{0, topology[21], topology[22]};
  }
  if (info.has_extension("cl_nv_device_attribute_query")) {
    return PciAddress{ask<cl_uint>(device, kPciDomainIdNv), ask<cl_uint>(device, kPciBusIdNv),
                      ask<cl_uint>(device, kPciSlotIdNv) >> 3};
  }
  return std::nullopt;
}

bool is_on_intels_gpu_driver(const DeviceInfo& info) {
  return info.platform.starts_with("Intel(R) OpenCL") && info.kind != DeviceKind::Cpu;
}

// Intel's driver counts execution units, and ROCm counts RDNA's pairs of compute units.
int compute_units_of(const cl::Device& device, const DeviceInfo& info) {
  const auto stated = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  if (is_on_intels_gpu_driver(info)) {
    constexpr int kFewestInACore = 8;
    const auto in_a_core = static_cast<int>(ask<cl_uint>(device, kEusPerSubsliceIntel));
    return std::max(stated / std::max(in_a_core, kFewestInACore), 1);
  }
  // GCN and CDNA are gfx6xx to gfx9xx.
  const bool is_rdna =
      info.platform.starts_with("AMD Accelerated") && info.name.starts_with("gfx1");
  return is_rdna ? 2 * stated : stated;
}

std::string chip_of(const cl::Device& device, const DeviceInfo& info) {
  if (info.has_extension("cl_nv_device_attribute_query")) {
    return text("sm_{}{}", ask<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
                ask<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  }
  if (!is_on_intels_gpu_driver(info)) return "";
  const auto version = ask<cl_uint>(device, kIpVersionIntel);
  return text("ip{}.{}", version >> 22, version >> 14 & 0xff);
}

// Mesa answers Intel's query for every GPU.
int narrowest_subgroup_of(const cl::Device& device) {
  size_t narrowest = 0;
  for (const size_t width : ask<std::array<size_t, 8>>(device, kSubgroupSizesIntel)) {
    if (width > 0 && (narrowest == 0 || width < narrowest)) narrowest = width;
  }
  return static_cast<int>(narrowest);
}

// The first two numbers of "OpenCL C 1.2 ...", as 12.
int language_version_of(const cl::Device& device) {
  std::istringstream words(device.getInfo<CL_DEVICE_OPENCL_C_VERSION>());
  std::string skipped;
  int major = 0;
  char point = 0;
  int minor = 0;
  words >> skipped >> skipped >> major >> point >> minor;
  return 10 * major + minor;
}

}  // namespace

DeviceInfo query(const cl::Platform& platform, const cl::Device& device) {
  DeviceInfo info = {
      .name = device.getInfo<CL_DEVICE_NAME>(),
      .vendor = device.getInfo<CL_DEVICE_VENDOR>(),
      .platform = platform.getInfo<CL_PLATFORM_NAME>(),
      .version = device.getInfo<CL_DEVICE_VERSION>(),
      .driver_version = device.getInfo<CL_DRIVER_VERSION>(),
      .extensions = split(device.getInfo<CL_DEVICE_EXTENSIONS>(), ' '),
      .kind = kind_of(device),
      .clock_mhz = static_cast<int>(device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>()),
      .max_group_size =
          static_cast<int>(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                    device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0))),
      .native_float_lanes = static_cast<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>()),
      .local_memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
      .max_allocation_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      .has_exact_divide_sqrt =
          (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
      .has_timestamps = device.getInfo<CL_DEVICE_PROFILING_TIMER_RESOLUTION>() > 0,
  };
  info.compute_units = compute_units_of(device, info);
  info.chip = chip_of(device, info);
  info.narrowest_subgroup = narrowest_subgroup_of(device);
  info.pci_address = pci_address_of(device, info);
  if (info.has_extension("cl_nv_device_attribute_query")) {
    info.says_kernels_time_out = ask<cl_bool>(device, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV) == CL_TRUE;
  }
  info.faults = known_faults(info);
  // Older integrated graphics emulate 64-bit addresses, which every kernel would pay for.
  const bool is_arc = is_on_intels_gpu_driver(info) && (info.kind == DeviceKind::DiscreteGpu ||
                                                        info.name.find("Arc") != std::string::npos);
  if (is_arc && info.memory_bytes > info.max_allocation_bytes) {
    info.unrestricted_above_bytes = info.max_allocation_bytes;
    info.build_options = " -cl-intel-greater-than-4GB-buffer-required";
  }
  if (info.faults.understates_largest_buffer || info.unrestricted_above_bytes) {
    info.max_allocation_bytes = info.memory_bytes;
  }
  return info;
}

std::optional<std::string> why_unusable(const cl::Device& device) {
  constexpr int kOldestLanguage = 12;
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return "it is not available";
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return "it has no compiler";
  if (language_version_of(device) < kOldestLanguage) return "its OpenCL C is older than 1.2";
  if (device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() == CL_FALSE) return "it is big-endian";
  const bool has_long =
      device.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE" ||
      device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG>() > 0 ||
      device.getInfo<CL_DEVICE_EXTENSIONS>().find("cles_khr_int64") != std::string::npos;
  if (!has_long) return "it has no 64-bit integers";
  return std::nullopt;
}

}  // namespace ocl::runtime
