#include "torch/ops/composed.h"
#include "torch/sparse/entries.h"

// Operators that order, choose or renumber entries.
namespace ocl::aten::sparse {
namespace {

Tensor coalesced(const Tensor& self) {
  if (self._nnz() < 2) return self.clone()._coalesced_(true);
  const auto [keys, order] =
      keys_of(self._indices(), self.sizes()).sort(/*stable=*/true, 0, /*descending=*/false);
  const auto [distinct, groups, counts] =
      at::unique_consecutive(keys, /*return_inverse=*/true, /*return_counts=*/true);
  const Tensor firsts = order.index_select(0, counts.cumsum(0) - counts);
  Tensor values = self._values().index_select(0, order);
  if (distinct.numel() < keys.numel()) values = sum_by_group(values, groups, distinct.numel());
  return make_coo(self._indices().index_select(1, firsts), values, self.sizes(), true);
}

void check_mask(const Tensor& self, const Tensor& mask) {
  check_same_device(self, mask);
  TORCH_CHECK(self.sizes() == mask.sizes(),
              "sparse_mask(): operands have incompatible sizes; self "
              "has size ",
              self.sizes(), " but mask has size ", mask.sizes());
}

Tensor masked(const Tensor& self, const Tensor& mask) {
  check_mask(self, mask);
  return with_values(mask, values_at(is_dense(self) ? self : as_coo(self), mask._indices()));
}

// Keeps self's entries, and zeroes those that the mask lacks.
Tensor projected(const Tensor& self, const Tensor& mask, bool counts_matches) {
  check_mask(self, mask);
  const Tensor ones = at::ones({mask._nnz()}, mask._indices().options());
  const Tensor present = make_coo(mask._indices(), ones, mask.sizes().slice(0, mask.sparse_dim()),
                                  mask.is_coalesced());
  const Tensor counts = along_entries(values_at(present, self._indices()), self._values());
  const Tensor kept = self._values().masked_fill(counts.eq(0), 0);
  return with_values(self, counts_matches ? (kept * counts).to(self.scalar_type()) : kept);
}

Tensor selected(const Tensor& self, int64_t dim, const Tensor& index) {
  check_same_device(self, index);
  TORCH_CHECK_INDEX(self.dim() > 0, "index_select() cannot be applied to a 0-dim tensor.");
  TORCH_CHECK_INDEX(index.dim() == 1 && index.scalar_type() == at::kLong,
                    "index_select() argument index must be 1-D strided (non-sparse) long-tensor.");
  dim = at::maybe_wrap_dim(dim, self.dim());
  at::DimVector sizes(self.sizes());
  const int64_t size = std::exchange(sizes[dim], index.numel());
  TORCH_CHECK_INDEX((index.ge(-size) & index.lt(size)).all().item<bool>(),
                    "index_select(): an index is out of range for a dimension of size ", size);
  const Tensor wanted = at::where(index < 0, index + size, index);
  if (dim >= self.sparse_dim()) {
    const Tensor values = self._values().index_select(dim - self.sparse_dim() + 1, wanted);
    return make_coo(self._indices().clone(), values, sizes, self.is_coalesced());
  }
  const auto [places, entries] = match(wanted, self._indices()[dim]);
  const Tensor indices = self._indices().index_select(1, entries);
  indices[dim].copy_(places);
  return make_coo(indices, self._values().index_select(0, entries), sizes, false);
}

Tensor compress_rows(const Tensor& rows, int64_t count, bool gives_int32) {
  TORCH_CHECK(rows.dim() <= 1, "Input is supposed to be a vector, but got ", rows.dim(),
              " dimensions");
  const Tensor sorted = rows.reshape(-1).to(at::kLong).contiguous();
  return at::searchsorted(sorted, at::arange(count + 1, sorted.options()), gives_int32);
}

// The batch's indices come first.
Tensor expand_rows(const Tensor& row_starts, const Tensor& columns, bool gives_int32,
                   bool transposes) {
  TORCH_CHECK(row_starts.dim() == columns.dim() && columns.dim() > 0,
              "crow_indices and col_indices are supposed to have the same dimensionality");
  std::vector<Tensor> indices;
  for (int64_t dim = 0; dim + 1 < columns.dim(); ++dim) {
    at::DimVector sizes(columns.dim(), 1);
    sizes[dim] = columns.size(dim);
    indices.push_back(at::arange(sizes[dim], columns.options()).view(sizes).expand_as(columns));
  }
  indices.push_back(rows_of(row_starts, columns.size(-1)));
  indices.insert(indices.end() - (transposes ? 1 : 0), columns);
  return at::stack(indices).flatten(1).to(gives_int32 ? at::kInt : at::kLong);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  library.impl("_coalesce", coalesced);
  library.impl("sparse_mask", masked);
  library.impl("_sparse_mask_projection", projected);
  library.impl("index_select", selected);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<compress_rows>(table, "_convert_indices_from_coo_to_csr");
  add_with_out_form<expand_rows>(table, "_convert_indices_from_csr_to_coo");
}

}  // namespace ocl::aten::sparse
