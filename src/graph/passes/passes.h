#pragma once

#include "graph/graph.h"

namespace ocl::graph {

// Drops what no result needs.
void remove_dead_code(Graph& graph);

// Marks what follows from constants alone and is worth its memory. The device that the module is
// loaded on evaluates that once, with the kernels that a call would use, and so to the same bits.
void evaluate_constants(Graph& graph);

// Puts bodies in the place of their loads, until each node that is left is one dispatch.
void fuse(Graph& graph, bool only_views);

// Lets a snapshot be its variable while that does not change, and computes an assigned value where
// it is to go. So a cache of keys costs no copy:
//
//   old = snapshot(cache); new = scatter(old, ...); cache = new   ->   scatter(cache, ...)
void work_in_place(Graph& graph);

struct PassOptions {
  bool evaluates_constants = true;
  bool fuses = true;
  std::string print_after = {};  // a pass, "import" or "all"
  std::function<void(const std::string&)> print = {};
};

// Throws unless it is empty, or can be `print_after`.
void check_pass_name(const std::string& name);
void run_passes(Graph& graph, const PassOptions& options);

}  // namespace ocl::graph
