#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "codegen/opencl.h"
#include "runtime/device.h"

namespace ocl::launch {

// If it is set, it sees each program that its thread builds or loads.
inline thread_local std::function<void(const codegen::Program&)> on_build;

// Loads the program from the disk cache, or has the driver build it and stores the binary. If the
// compiler fails, dies or hangs, it is tried without optimisation, where that differs. A warning
// names the kernel and a file with the source and the log, and so does KernelRefused if no try
// succeeds. The compiler is never given again what it has refused.
std::unique_ptr<runtime::Kernel> build(std::string_view name, const codegen::Program& program,
                                       const runtime::Device& device);

void forget_refusals();

}  // namespace ocl::launch
