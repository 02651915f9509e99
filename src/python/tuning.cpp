#include "python/tuning.h"

#include <pybind11/stl.h>

#include "kernels/tuning/tuner.h"
#include "runtime/device.h"
#include "support/text.h"

namespace ocl {
namespace {

namespace py = pybind11;
using kernels::Tile;
using kernels::Trial;

std::string describe(const Tile& tile) {
  return text("{} x {} x {}, {} x {} a work-item{}", tile.rows, tile.columns, tile.depth,
              tile.item_rows, tile.item_columns, tile.uses_tensor_cores() ? ", tensor cores" : "");
}

std::vector<Tile> store_winners(int device, const std::vector<Trial>& trials) {
  const kernels::Tuning tuning = kernels::choose_winners(trials);
  kernels::store_tuning(tuning, runtime::device_info(device));
  std::vector<Tile> winners;
  std::ranges::transform(tuning.products, std::back_inserter(winners), &kernels::RatedTile::tile);
  return winners;
}

}  // namespace

void bind_tuning(py::module_& module) {
  py::class_<Tile>(module, "Tile").def("__str__", describe).def("__eq__", &Tile::operator==);
  py::class_<Trial>(module, "Trial")
      .def_readonly("gigaflops", &Trial::gigaflops)
      .def_readonly("failure", &Trial::failure);
  module.def("candidate_tiles", kernels::candidate_tiles);
  module.def("try_tile", kernels::try_tile, py::call_guard<py::gil_scoped_release>());
  module.def("store_winners", store_winners);
  module.def("tuning_path", [](int device) {
    return kernels::tuning_path(runtime::device_info(device)).string();
  });
}

}  // namespace ocl
