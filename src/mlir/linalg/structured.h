#pragma once

#include "mlir/linalg/importer.h"

namespace ocl::mlir::linalg {

// Loop number `which` in an operand's map, before the loops' extents are known.
Expr loop(size_t which);
Exprs first_loops(size_t count);

// An operation of linalg: a nest of loops that updates its last operands, one for each result.
struct Structured {
  size_t loop_count;
  std::vector<Exprs> maps;  // for each operand, its position
  // From the loops' extents and an element of each operand, the results' new elements.
  std::function<Exprs(const Shape& extents, const Exprs& elements)> body;
};

// The loops' extents. Requires that every operand's position is inside it.
Shape extents_of(Importer& in, const Structured& nest);
void import_structured(Importer& in, const Operation& operation, const Structured& nest);

// The body of a contraction: two factors, perhaps their zero points, and the sum.
decltype(Structured::body) multiply_and_add(Importer& in, bool is_unsigned);

// What a region's argument is while the region is being recognised.
Expr unknown(size_t which, DType dtype);
// If `update` merges `state` with something else by a function that reductions have: that call.
Expr find_merge(Expr update, Expr state);
// The narrow float that a value has just been rounded to, or else its own type.
DType rounding_type(Expr x);
// The merge of `element` over the inner axis, for such a function.
Expr reduction(std::string_view function, Expr extent, Expr element);
// The same sum or product of floats from `initial`, with each step rounded to `stored`.
Expr reduction_in_order(std::string_view function, DType stored, Expr extent, Expr initial,
                        Expr element);
// Whether the sum of their products is a contraction, which the tuned kernels take.
bool contracts(Expr a, Expr b);
// That sum.
Expr product(Expr extent, Expr a, Expr b);

// Of the tensor's elements along one dimension, in the type that they are computed in.
Expr softmax(Importer& in, const Tensor& source, size_t dim);

}  // namespace ocl::mlir::linalg
