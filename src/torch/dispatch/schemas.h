#pragma once

#include <optional>
#include <string_view>

#include "torch/aten.h"

namespace ocl::aten {

// Takes "name" or "name.overload", after a namespace unless that is aten's.
c10::OperatorHandle find_operator(std::string_view name);

// The overloads that take the same arguments, and write to `out=` or to their first argument.
std::optional<c10::OperatorHandle> find_out_form(const c10::OperatorHandle& functional);
std::optional<c10::OperatorHandle> find_in_place_form(const c10::OperatorHandle& functional);

}  // namespace ocl::aten
