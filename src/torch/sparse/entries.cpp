#include "torch/sparse/entries.h"

#include <ATen/OpMathType.h>
#include <ATen/native/SparseTensorUtils.h>

namespace ocl::aten::sparse {

Tensor keys_of(const Tensor& indices, IntArrayRef sizes) {
  if (indices.size(0) == 0) return at::zeros({indices.size(1)}, indices.options());
  Tensor keys = indices[0];
  for (int64_t dim = 1; dim < indices.size(0); ++dim) keys = indices[dim].add(keys, sizes[dim]);
  return keys;
}

Tensor make_coo(const Tensor& indices, const Tensor& values, IntArrayRef sizes, bool is_coalesced) {
  return at::_sparse_coo_tensor_unsafe(indices, values, sizes, values.options().layout(at::kSparse))
      ._coalesced_(is_coalesced);
}

Tensor along_entries(const Tensor& per_entry, const Tensor& values) {
  at::DimVector sizes(values.dim(), 1);
  sizes[0] = per_entry.numel();
  return per_entry.view(sizes);
}

Tensor sum_by_group(const Tensor& values, const Tensor& groups, int64_t count) {
  at::DimVector sizes(values.sizes());
  sizes[0] = count;
  const Tensor terms = values.to(at::toOpMathType(values.scalar_type()));
  return at::zeros(sizes, terms.options()).index_add_(0, groups, terms).to(values.scalar_type());
}

Tensor values_at(const Tensor& tensor, const Tensor& indices) {
  const int64_t rank = indices.size(0);
  at::DimVector sizes(tensor.sizes().slice(rank));
  sizes.insert(sizes.begin(), indices.size(1));
  if (is_dense(tensor)) {
    if (rank == 0) return tensor.expand(sizes).clone();
    c10::List<OptionalTensor> list;
    for (const Tensor& index : indices.unbind()) list.push_back(index);
    return tensor.index(list);
  }
  TORCH_CHECK(tensor.sparse_dim() == rank,
              "Expected sparse tensors with as many sparse dimensions, "
              "but got ",
              tensor.sparse_dim(), " and ", rank);
  const Tensor sorted = tensor.coalesce();
  if (sorted._nnz() == 0) return at::zeros(sizes, sorted._values().options());
  const Tensor keys = keys_of(sorted._indices(), tensor.sizes()).contiguous();
  const Tensor wanted = keys_of(indices, tensor.sizes()).contiguous();
  const Tensor places = at::searchsorted(keys, wanted).clamp_max_(sorted._nnz() - 1);
  Tensor found = sorted._values().index_select(0, places);
  return found.masked_fill_(along_entries(keys.index_select(0, places).ne(wanted), found), 0);
}

Matches match(const Tensor& queries, const Tensor& keys) {
  const auto [sorted, order] = keys.sort(/*stable=*/true, 0, /*descending=*/false);
  const Tensor wanted = queries.contiguous();
  const Tensor ends = at::searchsorted(sorted, wanted, /*out_int32=*/false, /*right=*/true);
  const Tensor counts = ends - at::searchsorted(sorted, wanted);
  const Tensor askers = at::repeat_interleave(counts);
  const Tensor places = at::arange(askers.numel(), askers.options()) +
                        (ends - counts.cumsum(0)).index_select(0, askers);
  return {askers, order.index_select(0, places)};
}

Tensor rows_of(const Tensor& row_starts, int64_t entries) {
  at::DimVector sizes(row_starts.sizes());
  sizes.back() = entries + 1;
  // An entry's row is the number of rows that have ended before it.
  return at::zeros(sizes, row_starts.options().dtype(at::kInt))
      .scatter_(-1, row_starts.slice(-1, 1).to(at::kLong), 1, "add")
      .slice(-1, 0, entries)
      .cumsum(-1);
}

void check_same_device(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.device() == b.device(),
              "Expected all tensors to be on the same device, but found at least two devices, ",
              a.device(), " and ", b.device(), "!");
}

Tensor& assign(Tensor& out, const Tensor& result) {
  check_same_device(out, result);
  TORCH_CHECK(at::canCast(result.scalar_type(), out.scalar_type()), "Can't convert result type ",
              result.scalar_type(), " to output ", out.scalar_type());
  TORCH_CHECK(is_dense(out) == is_dense(result), "Expected an output of the layout ",
              result.layout(), ", but got ", out.layout());
  if (is_dense(out)) {
    at::native::resize_output(out, result.sizes());
    return out.copy_(result);
  }
  if (out.is_sparse()) {
    const Tensor coo = as_coo(result);
    at::SparseTensorImpl& own = *at::sparse::get_sparse_impl(out);
    own.raw_resize_(coo.sparse_dim(), coo.dense_dim(), coo.sizes());
    own.set_indices_and_values_unsafe(coo._indices(), coo._values().to(out.scalar_type()));
    own.set_coalesced(coo.is_coalesced());
    return out;
  }
  const Tensor compressed =
      result.layout() == out.layout() ? result : result.to_sparse(out.layout());
  out.resize_as_sparse_(compressed);
  return out.copy_(compressed);
}

}  // namespace ocl::aten::sparse
