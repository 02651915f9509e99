#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace ocl::aten {

// Whether an operator such as "aten::add_" is listed. A name stands for its in-place form too.
inline bool is_listed(std::string_view name, std::span<const std::string_view> names) {
  name.remove_prefix(name.rfind(':') + 1);
  if (name.ends_with('_')) name.remove_suffix(1);
  return std::ranges::find(names, name) != names.end();
}

}  // namespace ocl::aten
