#pragma once

#include <stdexcept>
#include <utility>

#include "support/text.h"

namespace ocl {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The request may be valid, but no kernel can serve it on this device. Thrown before anything is
// written, so that a front end can take another route.
struct Unsupported : Error {
  using Error::Error;
};

struct OutOfMemory : Error {
  using Error::Error;
};

struct IndexError : Error {
  using Error::Error;
};

template <class Exception = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Exception(text(pattern, std::forward<Args>(arguments)...));
}

template <class Exception = Error, class... Args>
void require(bool condition, fmt::format_string<Args...> pattern, Args&&... arguments) {
  if (!condition) [[unlikely]] {
    fail<Exception>(pattern, std::forward<Args>(arguments)...);
  }
}

}  // namespace ocl
