#pragma once

#include <pybind11/pybind11.h>

namespace ocl {

// Delivers kernels' errors where Python has no wait of its own: when a thread ends, before a file
// is overwritten, and at exit.
void bind_kernel_errors(pybind11::module_& module);

}  // namespace ocl
