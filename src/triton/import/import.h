#pragma once

#include <memory>

#include "triton/program.h"

namespace ocl::mlir::triton {

// With Checked, an access outside its array is left out and reported. The program then takes the
// bytes of each pointer's array, as further parameters.
enum class Bounds : uint8_t { Trusted, Checked };

// Of the module's one public function. The program refers to the module.
std::unique_ptr<Program> import_program(const Module& module, Bounds bounds = Bounds::Trusted);

}  // namespace ocl::mlir::triton
