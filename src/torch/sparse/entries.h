#pragma once

#include "torch/tensors.h"

// Sparse operators are composed of dense ones: sorts, searches and scatters on a tensor's entries.
// Compressed layouts go through COO. An entry's key is its place in row-major order.
namespace ocl::aten::sparse {

Tensor keys_of(const Tensor& indices, IntArrayRef sizes);
Tensor make_coo(const Tensor& indices, const Tensor& values, IntArrayRef sizes, bool is_coalesced);
inline Tensor with_values(const Tensor& coo, const Tensor& values) {
  return make_coo(coo._indices().clone(), values, coo.sizes(), coo.is_coalesced());
}

inline bool is_dense(const Tensor& tensor) { return tensor.layout() == at::kStrided; }
inline Tensor as_coo(const Tensor& tensor) {
  return tensor.is_sparse() ? tensor : tensor.to_sparse();
}

// Of a dense or a COO tensor, at indices into its first dimensions. Absent entries are zeros.
Tensor values_at(const Tensor& tensor, const Tensor& indices);

// Every pair of a query and a key that are equal, as their positions.
struct Matches {
  Tensor queries;
  Tensor keys;
};
Matches match(const Tensor& queries, const Tensor& keys);

// `per_entry` with dimensions of size 1 added, so that it broadcasts against `values`.
Tensor along_entries(const Tensor& per_entry, const Tensor& values);
// For each of `count` groups, the sum of the rows of `values` that `groups` puts in it.
Tensor sum_by_group(const Tensor& values, const Tensor& groups, int64_t count);

// The row of each entry of a CSR matrix, or of a batch of them.
Tensor rows_of(const Tensor& row_starts, int64_t entries);

void check_same_device(const Tensor& a, const Tensor& b);
// Gives `out` the result's size and entries, in its own layout and type.
Tensor& assign(Tensor& out, const Tensor& result);

}  // namespace ocl::aten::sparse
