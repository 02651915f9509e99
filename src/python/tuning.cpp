#include "python/tuning.h"

#include <pybind11/stl.h>

#include "kernels/tuner/tuner.h"
#include "runtime/device.h"

namespace ocl {
namespace {

namespace py = pybind11;
using kernels::Family;
using kernels::Trial;

// Each is a Trial that has not been run.
std::vector<Trial> untried(int device, Family family) {
  std::vector<Trial> trials;
  for (const auto& candidate : kernels::candidates_for(device, family))
    trials.push_back({candidate});
  return trials;
}

void store_winners(int device, const std::vector<Trial>& trials) {
  kernels::store_tuning(kernels::with_winners(kernels::tuning_of(device), trials),
                        runtime::device_info(device));
}

}  // namespace

void bind_tuning(py::module_& module) {
  py::enum_<Family>(module, "Family")
      .value("products", Family::Products)
      .value("attention", Family::Attention)
      .value("matvec", Family::Matvec);
  py::class_<Trial>(module, "Trial")
      .def("__str__", [](const Trial& trial) { return kernels::describe(trial.candidate); })
      .def_readonly("gigaflops", &Trial::gigaflops)
      .def_readonly("failure", &Trial::failure);
  module.def("untried", untried);
  module.def(
      "run_trial",
      [](int device, const Trial& trial) {
        return kernels::try_candidate(device, trial.candidate);
      },
      py::call_guard<py::gil_scoped_release>());
  module.def("is_winner", kernels::is_winner);
  module.def("store_winners", store_winners);
  module.def("tuning_path", [](int device) {
    return kernels::tuning_path(runtime::device_info(device)).string();
  });
}

}  // namespace ocl
