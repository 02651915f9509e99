#pragma once

#include <cstdint>
#include <string>

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::codegen {

// What Report writes. The first report wins, until the host clears it.
struct Status {
  int32_t problem = 0;
  int32_t reporter = 0;
  int64_t value = 0;
  int64_t bound = 0;
};

// The extensions and helper functions that the kernel's instructions need, and no others.
std::string prelude(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace ocl::codegen
