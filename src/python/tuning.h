#pragma once

#include <pybind11/pybind11.h>

namespace ocl {

void bind_tuning(pybind11::module_& module);

}  // namespace ocl
