#include "launch/targets.h"

#include <bit>

namespace ocl::launch {
namespace {

constexpr int kAmpere = 8;
constexpr int kHopper = 9;
constexpr int64_t kHopperLocalMemory = 227 << 10;
// The oldest driver that is known to take deferred_ptx.h's binaries.
constexpr int kWgmmaDriver = 580;

// The smallest in which a matrix product has a tile for every type.
constexpr int kPlainGroupSize = 128;

}  // namespace

ir::Target target_for(const runtime::DeviceInfo& device) {
  ir::Target target;
  // llvmpipe runs on the CPU, but like a GPU: one work-item in each vector lane.
  if (device.kind == runtime::DeviceKind::Cpu && !device.name.starts_with("llvmpipe")) {
    target.style = ir::Style::Cpu;
    target.vector_lanes =
        std::clamp(static_cast<int>(std::bit_floor<unsigned>(device.native_float_lanes)), 4, 16);
  }
  target.compute_units = device.compute_units;
  target.max_group_size = device.max_group_size;
  target.local_memory_bytes = device.local_memory_bytes;
  target.fp64 = !options::is_disabled("fp64") && device.has_extension("cl_khr_fp64");
  target.int64_atomics = device.has_extension("cl_khr_int64_base_atomics");
  target.exact_divide_sqrt = device.has_exact_divide_sqrt;
  target.inline_ptx = !options::is_disabled("vendor") && device.platform == "NVIDIA CUDA";
  target.many_registers = target.inline_ptx;
  target.ptx_matrix =
      target.inline_ptx && !options::is_disabled("matrix") && device.nvidia_generation >= kAmpere;
  if (target.ptx_matrix && !options::is_disabled("wgmma") && device.nvidia_generation == kHopper &&
      device.driver_major_version() >= kWgmmaDriver) {
    target.wgmma_local_memory_bytes = kHopperLocalMemory;
  }
  target.flushes_denormals = options::is_disabled("denormals");
  target.faults = runtime::known_faults(device);
  return target;
}

ir::Target plainest(ir::Target target) {
  target.vector_lanes = target.is_cpu() ? 4 : 1;
  target.max_group_size = std::min(target.max_group_size, kPlainGroupSize);
  target.many_registers = target.inline_ptx = target.ptx_matrix = false;
  target.wgmma_local_memory_bytes = 0;
  return target;
}

}  // namespace ocl::launch
