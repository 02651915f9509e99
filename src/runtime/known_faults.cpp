#include <limits>

#include "runtime/device_info.h"

namespace ocl::runtime {
namespace {

constexpr int kNotYet = std::numeric_limits<int>::max();

struct KnownFault {
  std::string_view platform;
  std::string_view device;  // part of its name
  int fixed_in_major_version;
  void (*apply)(DriverFaults&);
};

constexpr KnownFault kKnownFaults[] = {
    // Seen in Mesa 22 and gone in Mesa 25.
    {"rusticl", "llvmpipe", 25, [](DriverFaults& it) { it.loop_limit = 65535; }},
    // LP_MAX_TGSI_NESTING in Mesa's lp_bld_limits.h.
    {"rusticl", "llvmpipe", kNotYet, [](DriverFaults& it) { it.nesting_limit = 80; }},
    // Seen in Mesa 22 and gone in Mesa 25. It harms only a driver that has a nesting limit.
    {"rusticl", "llvmpipe", 25, [](DriverFaults& it) { it.nests_branches = true; }},
    // A crash on llvmpipe with LLVM 15, and a hang on Navi 21 and 31 with LLVM 19. A Radeon's name
    // says whether LLVM or ACO compiles for it.
    {"rusticl", "LLVM", kNotYet, [](DriverFaults& it) { it.crashes_on_byte_select = true; }},
    // Seen in Mesa 26.1: emit_global_atomic_intrinsic in zink's nir_to_spirv.c casts no operand.
    {"rusticl", "zink", kNotYet, [](DriverFaults& it) { it.mistypes_atomics = true; }},
    // Measured in Mesa 26.1: a large matrix product takes 1.4 times as long.
    {"rusticl", "zink", kNotYet, [](DriverFaults& it) { it.splits_multiply_add = true; }},
    // nir_lower_io_to_scalar in zink_compiler.c.
    {"rusticl", "zink", kNotYet, [](DriverFaults& it) { it.splits_vector_accesses = true; }},
    // Seen in Mesa 26.1, after VK_ERROR_DEVICE_LOST.
    {"rusticl", "zink", kNotYet, [](DriverFaults& it) { it.hides_device_loss = true; }},
    // Seen in Mesa 26.1 on NVIDIA's Vulkan driver. Vulkan allows it.
    {"rusticl", "zink", kNotYet, [](DriverFaults& it) { it.needs_positive_remainders = true; }},
    // Seen in Mesa 26, through zink and on llvmpipe, and not in Mesa 25.0.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.drops_half_rounding = true; }},
    // Seen in the machine code of Mesa 26.2 for an A770 and Iris Xe.
    {"rusticl", "Mesa Intel", kNotYet, [](DriverFaults& it) { it.duplicates_loop_state = true; }},
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.reorders_arithmetic = true; }},
    // Seen in Mesa 22; later releases have not been tried.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.misorders_widened_integers = true; }},
    // A user's trace of an abort on a Radeon has a reduction across lanes.
    {"rusticl", "LLVM", 26, [](DriverFaults& it) { it.aborts_on_shuffles = true; }},
    // libclc's. Other GPUs' exp2 may be less exact.
    {"rusticl", "radeonsi", kNotYet, [](DriverFaults& it) { it.has_slow_exp = true; }},
    {"rusticl", "Intel", kNotYet, [](DriverFaults& it) { it.has_slow_exp = true; }},
    {"rusticl", "NVIDIA", kNotYet, [](DriverFaults& it) { it.has_slow_exp = true; }},
    // Seen with libclc 22. The driver does not tell which release of libclc it has.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.lacks_denormal_flush = true; }},
    // Mesa's clc_helpers.cpp always runs Clang at -O0, and optimizes afterwards.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.ignores_opt_disable = true; }},
    // Seen in the machine code of Mesa 26.2 and Intel's 26.27, and read in ROCm's device library.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.fence_has_group_scope = true; }},
    {"Intel(R) OpenCL Graphics", "", kNotYet,
     [](DriverFaults& it) { it.fence_has_group_scope = true; }},
    {"Intel(R) OpenCL HD Graphics", "", kNotYet,
     [](DriverFaults& it) { it.fence_has_group_scope = true; }},
    {"AMD Accelerated Parallel Processing", "", kNotYet,
     [](DriverFaults& it) { it.fence_has_group_scope = true; }},
    // Seen in Mesa 22; later releases have not been tried.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.finish_skips_flushed = true; }},
    // Users report "LLVM ERROR: Cannot select" on Radeons. Clover 22 aborts on ordinary kernels.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.compiler_aborts = true; }},
    {"Clover", "", kNotYet, [](DriverFaults& it) { it.compiler_aborts = true; }},
    // Measured in Mesa 26.1: a launch takes 110 us instead of 19.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.profiling_stalls = true; }},
    // Read in Mesa's core/memory.rs.
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.maps_through_copy = true; }},
    // Read in radeonsi's si_buffer.c, which was mended in Mesa 26.0.5. Other Gallium drivers keep
    // the same "valid range".
    {"rusticl", "", kNotYet, [](DriverFaults& it) { it.uploads_overtake = true; }},
    // Read in ROCm's commandqueue.cpp.
    {"AMD Accelerated Parallel Processing", "", kNotYet,
     [](DriverFaults& it) { it.flush_stalls = true; }},
    // Seen in PoCL 3.1; later releases have not been tried.
    {"Portable Computing Language", "", kNotYet,
     [](DriverFaults& it) { it.loses_small_angles = true; }},
    // Measured in PoCL 3.1: a copy takes twice as long.
    {"Portable Computing Language", "", kNotYet,
     [](DriverFaults& it) { it.splits_narrow_vectors = true; }},
    // kernelCompilerLock in PoCL's pocl_llvm_utils.cc.
    {"Portable Computing Language", "", kNotYet,
     [](DriverFaults& it) { it.builds_in_turn = true; }},
    // Measured in release 580: 16 threads take as long as one.
    {"NVIDIA CUDA", "", kNotYet, [](DriverFaults& it) { it.builds_in_turn = true; }},
    // Measured in PoCL 3.1, and in Mesa 22 and 26: 0.2 to 0.5 MB for a small kernel.
    {"Portable Computing Language", "", kNotYet,
     [](DriverFaults& it) { it.has_large_programs = true; }},
    {"rusticl", "llvmpipe", kNotYet, [](DriverFaults& it) { it.has_large_programs = true; }},
    // Release 580 states a quarter of the memory.
    {"NVIDIA CUDA", "", kNotYet, [](DriverFaults& it) { it.understates_largest_buffer = true; }},
};

// Only NVIDIA's driver tells. Those of AMD and Intel watch a GPU even if it drives no display.
bool has_watchdog(const DeviceInfo& device) {
  return device.says_kernels_time_out.value_or(device.kind == DeviceKind::DiscreteGpu ||
                                               device.kind == DeviceKind::IntegratedGpu);
}

}  // namespace

DriverFaults known_faults(const DeviceInfo& device) {
  DriverFaults faults;
  for (const KnownFault& fault : kKnownFaults) {
    if (device.platform == fault.platform && device.name.find(fault.device) != std::string::npos &&
        device.driver_major_version() < fault.fixed_in_major_version) {
      fault.apply(faults);
    }
  }
  faults.compiler_aborts = options::probes_kernels().value_or(faults.compiler_aborts);
  faults.has_watchdog = options::splits_launches().value_or(has_watchdog(device));
  return faults;
}

}  // namespace ocl::runtime
