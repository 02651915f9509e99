#include "launch/targets.h"

#include <bit>

#include "launch/architectures.h"

namespace ocl::launch {
namespace {

using ir::Dialect;

constexpr int64_t kHopperLocalMemory = 227 << 10;
// The oldest driver that is known to take deferred_ptx.h's binaries.
constexpr int kWgmmaDriver = 580;

// There are 256, but the compiler may then take subgroups of twice the width.
constexpr int kRegistersInLargeMode = 128;

// The smallest in which a matrix product has a tile for every type.
constexpr int kPlainGroupSize = 128;

Dialect dialect_of(const runtime::DeviceInfo& device) {
  if (options::is_disabled("vendor")) return Dialect::Standard;
  if (device.platform == "NVIDIA CUDA") return Dialect::Ptx;
  // AMD's drivers from before ROCm have other names for a device, and another compiler.
  if (device.platform.starts_with("AMD Accelerated") && device.name.starts_with("gfx")) {
    return Dialect::Amdgcn;
  }
  return device.has_extension("cl_intel_subgroups") &&
                 device.has_extension("cl_intel_required_subgroup_size")
             ? Dialect::Intel
             : Dialect::Standard;
}

int subgroup_width_of(const runtime::DeviceInfo& device, const Architecture& architecture,
                      Dialect dialect) {
  if (dialect != Dialect::Standard && architecture.subgroup_width > 0) {
    return architecture.subgroup_width;
  }
  return device.has_extension("cl_khr_subgroup_shuffle") ? device.narrowest_subgroup : 0;
}

bool offers_matrix_instructions(const runtime::DeviceInfo& device, Dialect dialect) {
  if (dialect != Dialect::Intel) return dialect != Dialect::Standard;
  return device.has_extension("cl_intel_subgroup_matrix_multiply_accumulate") &&
         device.has_extension("cl_intel_subgroup_local_block_io");
}

void add_architecture(ir::Target& target, const runtime::DeviceInfo& device) {
  const Architecture& has = architecture_of(device);
  const Dialect dialect = target.dialect = dialect_of(device);
  target.architecture = has.name;
  target.has_large_register_mode = has.has_large_register_mode && dialect == Dialect::Intel;
  target.registers = target.has_large_register_mode ? kRegistersInLargeMode : has.registers;
  // Without its own code, NVIDIA's GPU gets the kernels that others get.
  if (dialect == Dialect::Standard)
    target.registers = std::min(target.registers, ir::kUsualRegisters);
  if (!target.faults.aborts_on_shuffles)
    target.subgroup_width = subgroup_width_of(device, has, dialect);
  target.asks_for_subgroup_width = target.subgroup_width > device.narrowest_subgroup;
  target.float_atomics = dialect == Dialect::Ptx;
  target.packed_fp16 = has.packed_fp16 && device.has_extension("cl_khr_fp16");
  target.mixed_fma = has.mixed_fma;
  target.converts_slowly = has.converts_slowly;
  target.dot2_fp16 = has.dot2_fp16 && dialect == Dialect::Amdgcn;
  target.dot4_int8 = has.dot4_int8 && (dialect == Dialect::Ptx || dialect == Dialect::Amdgcn ||
                                       device.has_extension("cl_khr_integer_dot_product"));
  if (!offers_matrix_instructions(device, dialect)) return;
  target.matrix_instructions = has.matrix_instructions;
  if (has.has_wgmma && device.driver_major_version() >= kWgmmaDriver) {
    target.wgmma_local_memory_bytes = kHopperLocalMemory;
  }
}

}  // namespace

ir::Target target_for(const runtime::DeviceInfo& device) {
  ir::Target target;
  target.faults = runtime::known_faults(device);
  // llvmpipe runs on the CPU, but like a GPU: one work-item in each vector lane.
  if (device.kind == runtime::DeviceKind::Cpu && !device.name.starts_with("llvmpipe")) {
    target.style = ir::Style::Cpu;
    target.vector_lanes =
        std::clamp(static_cast<int>(std::bit_floor<unsigned>(device.native_float_lanes)), 4, 16);
  } else {
    add_architecture(target, device);
  }
  target.compute_units = device.compute_units;
  target.max_group_size = device.max_group_size;
  target.local_memory_bytes = device.local_memory_bytes;
  target.fp64 = !options::is_disabled("fp64") && device.has_extension("cl_khr_fp64");
  target.int64_atomics = device.has_extension("cl_khr_int64_base_atomics");
  target.exact_divide_sqrt = device.has_exact_divide_sqrt;
  target.flushes_denormals = options::is_disabled("denormals");

  constexpr std::pair<const char*, Feature> kSwitches[] = {{"subgroups", Feature::Subgroups},
                                                           {"matrix", Feature::Matrix},
                                                           {"wgmma", Feature::Wgmma},
                                                           {"fp16", Feature::HalfSums},
                                                           {"dot", Feature::DotProducts}};
  for (const auto& [word, feature] : kSwitches) {
    if (options::is_disabled(word)) target = without(feature, target);
  }
  return target;
}

ir::Target without(Feature feature, ir::Target target) {
  switch (feature) {
    // Each of these three builds on the one before.
    case Feature::Subgroups: target.subgroup_width = 0; [[fallthrough]];
    case Feature::Matrix: target.matrix_instructions = {}; [[fallthrough]];
    case Feature::Wgmma: target.wgmma_local_memory_bytes = 0; break;
    case Feature::HalfSums: target.packed_fp16 = false; break;
    case Feature::DotProducts: target.mixed_fma = target.dot2_fp16 = target.dot4_int8 = false;
  }
  return target;
}

ir::Target plainest(ir::Target target) {
  target.vector_lanes = target.is_cpu() ? 4 : 1;
  target.max_group_size = std::min(target.max_group_size, kPlainGroupSize);
  target.dialect = Dialect::Standard;
  target.registers = std::min(target.registers, ir::kUsualRegisters);
  target.has_large_register_mode = target.float_atomics = false;
  for (const Feature feature : {Feature::Subgroups, Feature::HalfSums, Feature::DotProducts}) {
    target = without(feature, target);
  }
  return target;
}

}  // namespace ocl::launch
