#pragma once

#include "support/log.h"
#include "support/options.h"

namespace ocl::kernels {

// Says which way a family chose to run a call, under TORCH_OCL_LOG=launches. Call it, with a
// literal, wherever sizes or layouts pick a schedule: tests/python/test_check.py collects the
// names from the sources, and fails unless a case of `torch-ocl check` reaches each. A name starts
// with "cpu ", "gpu ", "subgroup ", "matrix unit " or "ldmatrix " if only such devices take that
// schedule.
inline void log_schedule(const char* name) {
  static const bool is_logged = options::is_logged("launches");
  if (is_logged) [[unlikely]] {
    log_line("schedule {}", name);
  }
}

}  // namespace ocl::kernels
