#pragma once

#include "graph/module/host_array.h"

namespace ocl::tool {

using graph::HostArray;
using graph::HostArrays;

// "2x2xf32=1,2,3,4", where one value may stand for all and none for zeros; or "@file.npy".
HostArray parse_array(const std::string& words);
std::vector<ir::Number> numbers_of(const HostArray& array, size_t most);
// bfloat16, which NumPy lacks, is widened.
void save_array(const HostArray& array, const std::filesystem::path& path);
// What `save_array` made of bfloat16 numbers, as those again. Throws if it holds others.
HostArray saved_bfloat16(const HostArray& array, const std::string& name);
// As `parse_array` reads it, unless it is too long.
std::string to_string(const HostArray& array);

// The first element that differs by more than atol + rtol * |expected|, in words.
std::optional<std::string> difference(const HostArray& actual, const HostArray& expected,
                                      double atol, double rtol);

}  // namespace ocl::tool
