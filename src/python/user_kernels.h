#pragma once

#include <pybind11/pybind11.h>

namespace ocl {

void bind_user_kernels(pybind11::module_& module);

}  // namespace ocl
