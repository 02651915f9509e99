#pragma once

#include <string>

#include "ir/function.h"
#include "support/driver_faults.h"

namespace ocl::codegen {

// The C name of a function's argument, counted from 0.
std::string argument_name(size_t position);

// The statements between a function's braces.
std::string write_body(const ir::Function& function, const DriverFaults& faults);

}  // namespace ocl::codegen
