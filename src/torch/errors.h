#pragma once

#include <string_view>

#include "support/error.h"

namespace ocl::aten {

// Throws the PyTorch error that Python should see, naming the operator if there is one.
[[noreturn]] void throw_for_torch(const Error& error, std::string_view operator_name = {});

template <class Call>
auto with_torch_errors(const Call& call) {
  try {
    return call();
  } catch (const Error& error) {
    throw_for_torch(error);
  }
}

}  // namespace ocl::aten
