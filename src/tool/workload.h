#pragma once

#include "tool/arrays.h"
#include "tool/command_line.h"

namespace ocl::tool {

// What `torch-ocl run` runs, with its inputs on the device.
struct Workload {
  std::function<void()> prepare;                                      // may come again
  std::function<std::shared_ptr<const graph::OwnedTensors>()> queue;  // gives the results
  // For timing: the same without checks of its own, and what must come before each such call.
  std::function<void()> repeat;
  std::function<void()> rewind = [] {};
};

Workload module_workload(const CommandLine& line, int device, HostArrays inputs);
// The results are the arrays that the kernel was given pointers to. It cannot leave them.
Workload triton_workload(const CommandLine& line, int device, HostArrays inputs);

}  // namespace ocl::tool
