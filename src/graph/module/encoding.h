#pragma once

#include <string_view>

#include "graph/module/module.h"

namespace ocl::graph {

std::string encode(const Module& module);
// Throws unless every number in it refers to something that exists.
Module decode(std::string_view bytes, uint64_t version);

}  // namespace ocl::graph
