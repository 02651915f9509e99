#pragma once

#include "graph/graph.h"

// Bodies that are no fused kernels. module/routines.h runs them.
namespace ocl::graph {

// The operands are buffers and sizes, each in their order. The name must outlive the graph.
Expr routine(std::string_view name, DType result, Exprs operands);
// A float that is handed to a routine among its sizes.
Expr float_setting(double value);

// A scan or a sort of the tensor along a dimension.
Expr along(std::string_view name, DType result, const Tensor& source, size_t dim);
// The first `kept` positions of that sort.
Expr first_sorted(bool descends, const Tensor& source, size_t dim, Expr kept);

// `original` with each update stored or added at its place, unless that is negative.
Expr scattered(const Tensor& original, const Tensor& places, const Tensor& updates, bool adds);

// Tensors are (batch, head, position, feature), but for the result, whose heads come after its
// positions. A mask's sizes may be 1. A query that sees no key gets zeros.
Expr attention(const Tensor& query, const Tensor& key, const Tensor& value,
               const std::optional<Tensor>& mask, double scale, bool is_causal);
// Whether every device's kernels take such heads.
bool can_fuse_attention(DType dtype, Expr key_width, Expr value_width);

}  // namespace ocl::graph
