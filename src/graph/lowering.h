#pragma once

#include <map>

#include "graph/graph.h"
#include "graph/module/module.h"

namespace ocl::graph {

struct Weights {
  std::vector<std::shared_ptr<const Data>> list;
  std::map<const Data*, int64_t> numbers;
};

// A dispatch for each computed node, and a plan of memory in which a tensor takes over the slot of
// one that is no longer needed. Adds the constants that `weights` lacks.
Function lower(const Graph& graph, Weights& weights);

}  // namespace ocl::graph
