#pragma once

#include <pybind11/pybind11.h>

namespace ocl {

// What torch_ocl.export hands a program to.
void bind_exporting(pybind11::module_& module);

}  // namespace ocl
