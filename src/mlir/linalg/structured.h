#pragma once

#include "graph/reductions.h"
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

// Empty if the operation has none of its own.
Structured given_maps(Importer& in, const Operation& operation);
// The loops' extents. Requires that every operand's position is inside it.
Shape extents_of(Importer& in, const Structured& nest);
void import_structured(Importer& in, const Operation& operation, const Structured& nest);

// The body of a contraction: two factors, perhaps their zero points, and the sum.
decltype(Structured::body) multiply_and_add(Importer& in, bool is_unsigned);

// What a region's argument is while the region is being recognised.
Expr unknown(size_t which, DType dtype);
Expr with_unknowns(Expr x, const Exprs& values);

// An operation's region, as a function of elements of the given types.
class RegionFunction {
 public:
  RegionFunction(Importer& in, const Operation& operation, const std::vector<DType>& types);

  Expr operator()(const Exprs& arguments) const { return with_unknowns(result_, arguments); }
  // Of unknowns.
  Expr result() const { return result_; }
  // The function that merges its two arguments, if reductions have it; or nothing.
  std::string_view merging_function(DType stored) const;

 private:
  Expr result_;
};

// If `update` merges `state` with something else by a function that reductions have: that call.
Expr find_merge(Expr update, Expr state);
// The narrow float that a value has just been rounded to, or else its own type.
DType rounding_type(Expr x);

// Of the tensor's elements along one dimension, in the type that they are computed in.
Expr softmax(Importer& in, const Tensor& source, size_t dim);

}  // namespace ocl::mlir::linalg
