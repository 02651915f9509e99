#pragma once

#include "graph/graph.h"

// Narrow floats are widened on loading and rounded on storing, and either may change a NaN. So one
// that is only moved, or given another sign, is moved as its bits.
namespace ocl::graph {

// The bits of `x` as a `stored` float, in a U16. Null if `x` is computed.
Expr moved_bits(Expr x, DType stored);

// The body, in which each bitcast of such a float takes those bits.
Expr with_exact_bitcasts(Expr body);

}  // namespace ocl::graph
