#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <torch/csrc/Generator.h>

#include "launch/counters.h"
#include "launch/targets.h"
#include "python/tuning.h"
#include "runtime/device.h"
#include "torch/device/generator.h"
#include "torch/device/guard.h"
#include "torch/dispatch/fallback_log.h"

namespace ocl {
namespace {

namespace py = pybind11;
using namespace py::literals;

py::dict device_properties(int index) {
  const runtime::DeviceInfo& info = runtime::device_info(index);
  constexpr const char* kKinds[] = {"discrete GPU", "integrated GPU", "accelerator", "CPU"};
  return py::dict(
      "name"_a = info.name, "vendor"_a = info.vendor, "platform"_a = info.platform,
      "driver_version"_a = info.driver_version, "kind"_a = kKinds[static_cast<int>(info.kind)],
      "total_memory"_a = info.memory_bytes, "max_allocation"_a = info.max_allocation_bytes,
      "multi_processor_count"_a = info.compute_units, "has_fp64"_a = launch::target_for(info).fp64);
}

py::object default_generator(c10::DeviceIndex index) {
  return py::reinterpret_steal<py::object>(THPGenerator_Wrap(aten::default_generator(index)));
}

void finish_all() {
  for (runtime::Device* device : runtime::opened_devices()) device->queue().finish();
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
  module.def("is_in_bad_fork", runtime::is_in_bad_fork);
  module.def("finish_all", finish_all, py::call_guard<py::gil_scoped_release>());

  module.def("default_generator", default_generator);
  module.def("seed_default_generators", aten::seed_default_generators);

  module.def("fallback_counts", aten::fallback_counts);
  module.def("launch_count", [] { return launch::counters.launches.load(); });
  module.def("kernel_count", [] { return launch::counters.kernels.load(); });
  module.def("compile_count", [] { return launch::counters.compiles.load(); });

  bind_tuning(module);
}
