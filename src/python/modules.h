#pragma once

#include <pybind11/pybind11.h>

namespace ocl {

// Compiled modules: running them, and making them from exported programs.
void bind_modules(pybind11::module_& module);

}  // namespace ocl
