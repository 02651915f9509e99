#include "torch/sparse/entries.h"

// Softmax and sums. An absent entry takes no part in a softmax.
namespace ocl::aten::sparse {
namespace {

// The entries of a coalesced tensor, in lines along one dimension.
class Lines {
 public:
  Lines(const Tensor& coo, int64_t dim)
      : dense_dim_(at::maybe_wrap_dim(dim, coo.dim()) - coo.sparse_dim() + 1) {
    if (dense_dim_ > 0) return;
    const Tensor others = coo._indices().clone();
    others[dense_dim_ + coo.sparse_dim() - 1].zero_();
    Tensor distinct;
    std::tie(distinct, lines_) =
        at::_unique(keys_of(others, coo.sizes()), /*sorted=*/true, /*return_inverse=*/true);
    count_ = distinct.numel();
  }

  // Both give each element its line's result.
  Tensor sum(const Tensor& values) const {
    if (dense_dim_ > 0) return values.sum(dense_dim_, /*keepdim=*/true);
    return sum_by_group(values, lines_, count_).index_select(0, lines_);
  }
  Tensor largest(const Tensor& values) const {
    if (values.numel() == 0) return values;
    if (dense_dim_ > 0) return values.amax(dense_dim_, /*keepdim=*/true);
    return at::empty_like(values.slice(0, 0, count_))
        .scatter_reduce_(0, along_entries(lines_, values).expand_as(values), values, "amax",
                         /*include_self=*/false)
        .index_select(0, lines_);
  }

 private:
  int64_t dense_dim_;  // of the values; not positive for a sparse dimension
  Tensor lines_;
  int64_t count_ = 0;
};

template <bool kIsLog>
Tensor softmax(const Tensor& self, int64_t dim, bool widens) {
  TORCH_CHECK(self.is_floating_point(), "softmax of a sparse tensor needs floats, but got ",
              self.scalar_type());
  const Tensor coo = self.coalesce();
  const Lines lines(coo, dim);
  Tensor x = coo._values().to(compute_options(coo._values()));
  x = x - lines.largest(x);
  const Tensor total = lines.sum(x.exp());
  const Tensor y = kIsLog ? x - total.log() : x.exp() / total;
  return with_values(coo, widens ? y : y.to(self.scalar_type()));
}

template <bool kIsLog>
Tensor softmax_backward(const Tensor& grad, const Tensor& out, int64_t dim, const Tensor& self) {
  const Tensor coo = out.coalesce();
  const Lines lines(coo, dim);
  const Tensor y = coo._values().to(compute_options(coo._values()));
  const Tensor g = values_at(grad, coo._indices()).to(y.options());
  const Tensor values = kIsLog ? g - y.exp() * lines.sum(g) : y * (g - lines.sum(g * y));
  return with_values(coo, values.to(self.scalar_type()));
}

Tensor sum_backward(const Tensor& grad, const Tensor& self, IntArrayRef dims) {
  const Tensor coo = self.coalesce();
  const DimSet summed = at::dim_list_to_bitset(dims, self.dim());
  Tensor kept = coo._indices().slice(0, 0, 0);
  for (int64_t dim = 0; dim < coo.sparse_dim(); ++dim) {
    if (!summed[dim]) kept = at::cat({kept, coo._indices().slice(0, dim, dim + 1)});
  }
  Tensor values = values_at(grad, kept);
  for (int64_t dim = coo.sparse_dim(); dim < coo.dim(); ++dim) {
    if (summed[dim]) values = values.unsqueeze(dim - coo.sparse_dim() + 1);
  }
  return with_values(coo, values.expand_as(coo._values()).contiguous());
}

Tensor compressed_sum(const Tensor& self, IntArrayRef dims, bool keeps_dims,
                      std::optional<ScalarType> dtype) {
  TORCH_CHECK(keeps_dims, "reduction operations on CSR tensors with keepdim=False is unsupported");
  TORCH_CHECK(self.dim() == 2, "reduction operations on CSR tensors need a matrix");
  const Tensor coo = as_coo(self);
  const Tensor indices = coo._indices().clone();
  at::DimVector sizes(self.sizes());
  for (int64_t dim = 0; dim < 2; ++dim) {
    if (!dim_set(dims, self)[dim]) continue;
    indices[dim].zero_();
    sizes[dim] = 1;
  }
  const bool counts = at::isIntegralType(self.scalar_type(), /*includeBool=*/true);
  const Tensor values = coo._values().to(dtype.value_or(counts ? at::kLong : self.scalar_type()));
  return make_coo(indices, values, sizes, false).to_sparse_csr();
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  library.impl("_sparse_softmax", softmax<false>);
  library.impl("_sparse_log_softmax", softmax<true>);
  library.impl("_sparse_softmax_backward_data", softmax_backward<false>);
  library.impl("_sparse_log_softmax_backward_data", softmax_backward<true>);
  library.impl("_sparse_sum_backward", sum_backward);
}

TORCH_LIBRARY_IMPL(aten, SparseCsrPrivateUse1, library) {
  library.impl("_sparse_csr_sum.dim_dtype", compressed_sum);
}

}  // namespace ocl::aten::sparse
