#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace ocl::aten {

// Counts a call that is about to run on the CPU, and warns or refuses as TORCH_OCL_FALLBACK says.
void record_fallback(const std::string& operator_name, std::string_view reason);

std::map<std::string, int64_t> fallback_counts();

}  // namespace ocl::aten
