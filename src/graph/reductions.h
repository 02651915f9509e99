#pragma once

#include "graph/graph.h"

// Bodies that merge elements along the inner axis.
namespace ocl::graph {

// Whether `reduction` takes this function, for elements of that type.
bool has_reducer(std::string_view function, DType dtype);
Expr reduction(std::string_view function, Expr extent, Expr element);
// The same sum or product of floats from `initial`, with each step rounded to `stored`.
Expr reduction_in_order(std::string_view function, DType stored, Expr extent, Expr initial,
                        Expr element);
// The first position at which the condition holds, or else the extent.
Expr first_where(Expr extent, Expr holds);

// Whether the sum of their products is a contraction, which the handwritten kernels take.
bool contracts(Expr a, Expr b);
// That sum.
Expr product(Expr extent, Expr a, Expr b);

}  // namespace ocl::graph
