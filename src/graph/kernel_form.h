#pragma once

#include "graph/graph.h"

namespace ocl::graph {

// How a body's reductions sit among its node's axes.
struct KernelForm {
  KernelForm(const Shape& shape, Expr body);

  Exprs reductions;
  Expr contraction = nullptr;      // a product or a convolution
  std::optional<size_t> row_axis;  // the last axis, if the reductions run along it
};

}  // namespace ocl::graph
