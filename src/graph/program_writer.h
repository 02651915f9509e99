#pragma once

#include "graph/graph.h"

namespace ocl::graph {

// The text of a fused kernel, and what it takes: sizes, and then buffers.
struct KernelText {
  std::string program;
  std::vector<const Node*> buffers;
  Exprs sizes;
};

// The kernel that computes one node, or those of a SharedLaunch. Nodes that differ only in their
// sizes get the same text. For a scatter, it stores or adds the updates whose places are not
// negative.
KernelText write_kernel(std::span<const Node* const> nodes);

// The sizes that a node's kernel runs over: its own, or those of a scatter's updates.
Shape loops_of(const Node& node);

}  // namespace ocl::graph
