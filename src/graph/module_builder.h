#pragma once

#include <cstdio>

#include "graph/lowering.h"
#include "graph/passes/passes.h"

namespace ocl::graph {

// Compiles a front end's graphs, one at a time, to a module. It needs no device.
class ModuleBuilder {
 public:
  // A node for the variable of this name, which is added if it is new. Its sizes are constants.
  Tensor variable(Graph& graph, const Variable& declared);

  // Initializers run once on each device, in order, and take and give nothing.
  void add(Graph& graph, const PassOptions& options, bool is_initializer = false);
  // To an empty file that can seek.
  void write(std::FILE* file) const;

 private:
  Module module_;
  Weights weights_;
  std::map<std::string, int64_t> variable_numbers_;
};

}  // namespace ocl::graph
