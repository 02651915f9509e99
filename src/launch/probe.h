#pragma once

#include <string>

#include "codegen/opencl.h"
#include "runtime/device_info.h"

// A compiler that aborts takes its process along. So a kernel can be built first in a probe: a
// small process that serves one kernel after another, until one of them ends it.
namespace ocl::launch {

struct Verdict {
  enum class Kind : uint8_t {
    Passed,
    Failed,   // the driver gave an error
    Crashed,  // or hung
    Untried,  // there is no probe, or it could not do its work
  };

  Kind kind;
  std::string reason = {};
  std::string output = {};  // the binary if it passed, else what the driver said
};

// Builds the program there, and launches it if it can idle.
Verdict probe(const codegen::Program& program, const runtime::DeviceInfo& device);

// Threads that ask at once each get a probe. This keeps one of those that are idle.
void end_spare_probes();

// The probe's own side. It ends when the socket closes or its parent ends, even in a build.
constexpr int kProbeSocket = 3;
void serve_as_probe();

// Names a device and its driver, in comments of OpenCL C.
std::string identity_of(const runtime::DeviceInfo& device);

}  // namespace ocl::launch
