#include "python/modules.h"

#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "graph/module/host_array.h"
#include "mlir/linalg/compiler.h"
#include "python/exporting.h"

namespace ocl {
namespace {

namespace py = pybind11;
using graph::Executable;
using Shape = std::vector<int64_t>;

void run(Executable& executable, const std::string& name,
         const std::vector<std::tuple<std::string, Shape, runtime::Address>>& tensors,
         const std::function<runtime::Address(std::string, Shape)>& make_output) {
  graph::DeviceTensors inputs;
  for (const auto& [type, shape, address] : tensors) {
    inputs.push_back({graph::parse_element(type), shape, address});
  }
  executable.run(executable.file().function(name), inputs, [&](const graph::DeviceTensor& it) {
    return make_output(graph::element_name(it.dtype), it.shape);
  });
}

}  // namespace

void bind_modules(py::module_& module) {
  const py::call_guard<py::gil_scoped_release> unlocked;
  py::class_<Executable>(module, "Executable")
      .def(py::init(
          [](const std::string& path, int device, const std::optional<std::string>& weights) {
            const py::gil_scoped_release opening;
            return std::make_unique<Executable>(mlir::linalg::open_module(path), device, weights);
          }))
      .def("functions", [](const Executable& it) { return it.file().function_names(); })
      .def("reset", &Executable::reset, unlocked)
      .def("run", run, unlocked);
  bind_exporting(module);
}

}  // namespace ocl
