#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <torch/csrc/Generator.h>
#include <torch/csrc/utils/pybind.h>

#include "kernels/packed/formats.h"
#include "launch/build.h"
#include "launch/counters.h"
#include "launch/lazy_kernel.h"
#include "launch/targets.h"
#include "python/addresses.h"
#include "python/compiled.h"
#include "python/cuda_alias.h"
#include "python/distributed.h"
#include "python/interruption.h"
#include "python/kernel_errors.h"
#include "python/modules.h"
#include "python/tracing.h"
#include "python/triton.h"
#include "python/tuning.h"
#include "python/user_kernels.h"
#include "runtime/backlog.h"
#include "runtime/per_device.h"
#include "torch/device/autograd_threads.h"
#include "torch/device/generator.h"
#include "torch/device/guard.h"
#include "torch/dispatch/fallback_log.h"
#include "torch/errors.h"

namespace ocl {
namespace {

namespace py = pybind11;
using namespace py::literals;

py::dict device_properties(int index) {
  const runtime::DeviceInfo& info = runtime::device_info(index);
  const ir::Target target = launch::target_for(info);
  constexpr const char* kKinds[] = {"discrete GPU", "integrated GPU", "accelerator", "CPU"};
  return py::dict(
      "name"_a = info.name, "vendor"_a = info.vendor, "platform"_a = info.platform,
      "driver_version"_a = info.driver_version, "kind"_a = kKinds[static_cast<int>(info.kind)],
      "total_memory"_a = info.memory_bytes, "max_allocation"_a = info.max_allocation_bytes,
      "multi_processor_count"_a = info.compute_units, "has_fp64"_a = target.fp64,
      "has_tensor_cores"_a = !target.matrix_instructions.empty(),
      "architecture"_a = target.architecture, "subgroup_width"_a = target.subgroup_width,
      "opencl_version"_a = info.version);
}

py::object default_generator(c10::DeviceIndex index) {
  return py::reinterpret_steal<py::object>(THPGenerator_Wrap(aten::default_generator(index)));
}

std::vector<int> opened_devices() {
  std::vector<int> indices;
  for (int index = 0; index < runtime::kMaxDevices; ++index) {
    if (runtime::opened_device(index) != nullptr) indices.push_back(index);
  }
  return indices;
}

std::map<std::string, int64_t> host_memory_stats() {
  std::map<std::string, int64_t> flat;
  runtime::HostMemory::with_stats([&](const runtime::MemoryStats& stats) {
    for (const auto& [name, usage] :
         {std::pair("active_requests", stats.allocations), std::pair("allocations", stats.segments),
          std::pair("active_bytes", stats.allocated_bytes),
          std::pair("allocated_bytes", stats.reserved_bytes)}) {
      flat[text("{}.current", name)] = usage.current;
      flat[text("{}.peak", name)] = usage.peak;
      flat[text("{}.allocated", name)] = usage.allocated;
      flat[text("{}.freed", name)] = usage.freed;
    }
    flat["num_host_alloc"] = stats.segments.allocated;
    flat["num_host_free"] = stats.segments.freed;
  });
  return flat;
}

std::map<std::string_view, std::pair<int, int>> block_sizes() {
  std::map<std::string_view, std::pair<int, int>> sizes;
  for (const kernels::WeightFormat& it : kernels::weight_formats()) {
    sizes[it.name] = {it.block_weights, it.block_bytes};
  }
  return sizes;
}

void finish_all() {
  for (runtime::Device* device : runtime::opened_devices()) device->finish();
  aten::let_autograd_leave();
}

}  // namespace
}  // namespace ocl

PYBIND11_MODULE(_C, module) {
  using namespace ocl;
  module.def("device_count", runtime::device_count);
  module.def("device_properties", device_properties);
  module.def("current_device", aten::current_device);
  module.def("exchange_device", aten::exchange_device);
  module.def("is_initialized", [] { return !runtime::opened_devices().empty(); });
  module.def("opened_devices", opened_devices);
  module.def("is_in_bad_fork", runtime::is_in_bad_fork);
  module.def("finish_all", finish_all, py::call_guard<py::gil_scoped_release>());
  module.def("await_builds", [] {
    const py::gil_scoped_release unlocked;
    if (!runtime::is_in_bad_fork()) launch::await_builds();
  });

  module.def("memory_limit", [](int index) { return runtime::device(index).allocator().limit(); });
  module.def("set_memory_limit",
             [](int index, int64_t bytes) { runtime::device(index).allocator().set_limit(bytes); });
  module.def("host_memory_stats", host_memory_stats);
  module.def("empty_host_cache", [] {
    for (runtime::Device* device : runtime::opened_devices()) device->host_memory().empty_cache();
  });
  module.def("reset_peak_host_memory_stats",
             [] { runtime::HostMemory::with_stats(&runtime::MemoryStats::reset_peaks); });
  module.def("reset_accumulated_host_memory_stats",
             [] { runtime::HostMemory::with_stats(&runtime::MemoryStats::reset_totals); });
  module.def("cache_directory", [] { return options::cache_directory().string(); });

  module.def("address_of", checked_address);

  module.def("weight_formats", block_sizes);
  module.def("weight_levels", [](std::string_view format) {
    const std::span<const float> levels = kernels::weight_format(format).levels;
    return std::vector(levels.begin(), levels.end());
  });

  module.def("default_generator", default_generator);
  module.def("seed_default_generators", aten::seed_default_generators);

  // Builds may still be under way, and an operator whose kernel is refused has yet to fall back.
  const auto settled = [](auto read) {
    return [read] {
      const py::gil_scoped_release unlocked;
      if (!runtime::is_in_bad_fork()) aten::with_torch_errors(runtime::backlog::settle);
      return read();
    };
  };
  module.def("fallback_counts", settled(aten::fallback_counts));
  module.def("launch_count", [] { return launch::counters.launches.load(); });
  module.def("kernel_count", settled([] { return launch::counters.kernels.load(); }));
  module.def("compile_count", settled([] { return launch::counters.compiles.load(); }));
  // So that one process can test many refusals. No replay may exist.
  module.def("forget_kernels", [](int device) {
    launch::launcher(device).retarget(launch::target_for(runtime::device_info(device)));
    launch::forget_refusals();
  });

  let_signals_interrupt();
  bind_kernel_errors(module);
  bind_compiled(module);
  bind_cuda_alias(module);
  bind_distributed(module);
  bind_tracing(module);
  bind_modules(module);
  bind_triton(module);
  bind_tuning(module);
  bind_user_kernels(module);
}
