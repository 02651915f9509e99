#include <ATen/native/BinaryOps.h>

#include "torch/sparse/entries.h"

// Sums and elementwise products of two tensors, of which one or both are sparse.
namespace ocl::aten::sparse {
namespace {

Tensor scaled_values(const Tensor& coo, ScalarType type, const Scalar& factor) {
  const Tensor values = coo._values().to(type);
  return factor.equal(1) ? values : values.mul(factor).to(type);
}

void add_to_dense(const Tensor& dense, const Tensor& coo, const Scalar& alpha) {
  const Tensor values = scaled_values(coo, dense.scalar_type(), alpha);
  if (coo.sparse_dim() == 0) {
    dense.add_(values.sum(0, /*keepdim=*/false, dense.scalar_type()));
    return;
  }
  c10::List<OptionalTensor> indices;
  for (const Tensor& index : coo._indices().unbind()) indices.push_back(index);
  dense.index_put_(indices, values, /*accumulate=*/true);
}

Tensor& add_out(const Tensor& self, const Tensor& other, const Scalar& alpha, Tensor& out) {
  TORCH_CHECK(!is_dense(other),
              "add(sparse, dense) is not supported. Use add(dense, sparse) instead.");
  check_same_device(self, other);
  TORCH_CHECK(self.sizes() == other.sizes(),
              "add: expected 'self' and 'other' to have same size, "
              "but got ",
              self.sizes(), " and ", other.sizes());
  const ScalarType type = at::promoteTypes(self.scalar_type(), other.scalar_type());
  at::native::alpha_check(type, alpha);
  const Tensor b = as_coo(other);
  if (is_dense(self)) {
    // An optimizer's step must not copy a whole embedding.
    const bool is_in_place = out.is_same(self) && type == self.scalar_type();
    const Tensor sum = is_in_place ? out : self.to(type, /*non_blocking=*/false, /*copy=*/true);
    add_to_dense(sum, b, alpha);
    return is_in_place ? out : assign(out, sum);
  }
  const Tensor a = as_coo(self);
  if (a._nnz() == 0) return assign(out, with_values(b, scaled_values(b, type, alpha).clone()));
  if (b._nnz() == 0) return assign(out, with_values(a, a._values().to(type).clone()));
  TORCH_CHECK(a.sparse_dim() == b.sparse_dim(),
              "add: expected 'self' and 'other' to have same "
              "density, but they have ",
              a.sparse_dim(), " and ", b.sparse_dim(), " sparse dimensions");
  const Tensor sum =
      make_coo(at::cat({a._indices(), b._indices()}, 1),
               at::cat({a._values().to(type), scaled_values(b, type, alpha)}), a.sizes(), false);
  // Gradients that pile up must not grow without end.
  const bool merges = (a.is_coalesced() && b.is_coalesced()) || sum._values().numel() > sum.numel();
  return assign(out, merges ? sum.coalesce() : sum);
}

Tensor times_dense(const Tensor& coo, const Tensor& dense, ScalarType type) {
  if (dense.dim() == 0) return with_values(coo, coo._values().to(type).mul(dense).to(type));
  check_same_device(coo, dense);
  const at::DimVector sizes = at::infer_size_dimvector(coo.sizes(), dense.sizes());
  const Tensor wide = coo.sizes().equals(sizes) ? coo : at::_sparse_broadcast_to(coo, sizes);
  return with_values(wide,
                     wide._values().to(type) * values_at(dense.expand(sizes), wide._indices()));
}

Tensor times_sparse(const Tensor& self, const Tensor& other) {
  check_same_device(self, other);
  TORCH_CHECK(self.sizes() == other.sizes() && self.sparse_dim() == other.sparse_dim(),
              "mul: expected sparse tensors of one size and density, but got ", self.sizes(),
              " and ", other.sizes());
  const Tensor a = self.coalesce();
  const Tensor b = other.coalesce();
  const auto [in_a, in_b] =
      match(keys_of(a._indices(), a.sizes()), keys_of(b._indices(), b.sizes()));
  return make_coo(a._indices().index_select(1, in_a),
                  a._values().index_select(0, in_a) * b._values().index_select(0, in_b), a.sizes(),
                  true);
}

Tensor& mul_out(const Tensor& self, const Tensor& other, Tensor& out) {
  const ScalarType type = at::result_type(self, other);
  if (is_dense(other)) return assign(out, times_dense(as_coo(self), other, type));
  if (is_dense(self)) return assign(out, times_dense(as_coo(other), self, type));
  if (other.dim() == 0 && self.dim() > 0) return mul_out(self, other.to_dense(), out);
  if (self.dim() == 0 && other.dim() > 0) return mul_out(self.to_dense(), other, out);
  return assign(out, times_sparse(as_coo(self), as_coo(other)));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  library.impl("add.out", add_out);
  library.impl("mul.out", mul_out);
}

TORCH_LIBRARY_IMPL(aten, SparseCsrPrivateUse1, library) { library.impl("add.out", add_out); }

}  // namespace ocl::aten::sparse
