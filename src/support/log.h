#pragma once

#include <cstdio>
#include <utility>

#include "support/text.h"

namespace ocl {

template <class... Args>
void log_line(fmt::format_string<Args...> pattern, Args&&... arguments) {
  const std::string line = "[torch-ocl] " + text(pattern, std::forward<Args>(arguments)...) + "\n";
  std::fputs(line.c_str(), stderr);
}

}  // namespace ocl
