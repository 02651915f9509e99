#include <ATen/native/ReductionType.h>

#include "kernels/indexing/sparse_product.h"
#include "torch/errors.h"
#include "torch/sparse/entries.h"

// Matrix products with a sparse factor, and sampled products of dense ones.
namespace ocl::aten::sparse {
namespace {

using at::native::ReductionType;

// Bounds the temporaries of a sampled product.
constexpr int64_t kMostTermsAtOnce = 1 << 24;

// `rows` is sorted.
Tensor spmm(const Tensor& rows, const Tensor& columns, const Tensor& values, int64_t row_count,
            const Tensor& dense) {
  if (dense.is_floating_point()) {
    const Tensor sums = at::zeros({row_count, dense.size(1)}, compute_options(dense));
    try {
      kernels::add_sparse_product(view(sums), view(rows), view(columns), view(values.resolve_neg()),
                                  view(dense.resolve_neg()));
      return sums.to(dense.scalar_type());
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the operators below serve
    } catch (const Error& error) {
      throw_for_torch(error, "aten::addmm");
    }
  }
  return sum_by_group(dense.index_select(0, columns) * values.unsqueeze(1), rows, row_count);
}

Tensor unsorted_spmm(const Tensor& rows, const Tensor& columns, const Tensor& values,
                     int64_t row_count, const Tensor& dense) {
  const auto [sorted, order] = rows.sort(/*stable=*/true, 0, /*descending=*/false);
  return spmm(sorted, columns.index_select(0, order), values.index_select(0, order), row_count,
              dense);
}

Tensor spgemm(const Tensor& a, const Tensor& b) {
  const auto [in_a, in_b] = match(a._indices()[1], b._indices()[0]);
  const Tensor indices =
      at::stack({a._indices()[0].index_select(0, in_a), b._indices()[1].index_select(0, in_b)});
  const Tensor terms = a._values().index_select(0, in_a) * b._values().index_select(0, in_b);
  return make_coo(indices, terms, {a.size(0), b.size(1)}, false).coalesce();
}

void check_factors(const Tensor& a, const Tensor& b, int64_t rank) {
  check_same_device(a, b);
  check_same_dtype("mm", a, b);
  TORCH_CHECK(a.dim() == rank && b.dim() == rank && rank >= 2 && a.size(-1) == b.size(-2) &&
                  a.sizes().slice(0, rank - 2) == b.sizes().slice(0, rank - 2),
              "mat1 and mat2 shapes cannot be multiplied (", a.sizes(), " and ", b.sizes(), ")");
  for (const Tensor& factor : {a, b}) {
    TORCH_CHECK(is_dense(factor) || factor.dense_dim() == 0,
                "A sparse factor must have scalar values, but has ", factor.dense_dim(),
                " dense dimensions");
  }
}

// It is sparse if both factors are.
Tensor matrix_product(const Tensor& a, const Tensor& b) {
  check_factors(a, b, 2);
  if (is_dense(a) && is_dense(b)) return a.mm(b);
  if (is_dense(a)) return matrix_product(b.t(), a.t()).t().contiguous();
  if (!is_dense(b)) return spgemm(as_coo(a), as_coo(b));
  if (a.layout() == at::kSparseCsr) {
    return spmm(rows_of(a.crow_indices(), a._nnz()), a.col_indices(), a.values(), a.size(0), b);
  }
  if (a.layout() == at::kSparseCsc) {
    return unsorted_spmm(a.row_indices(), rows_of(a.ccol_indices(), a._nnz()), a.values(),
                         a.size(0), b);
  }
  const Tensor coo = as_coo(a);
  const auto multiply = coo.is_coalesced() ? spmm : unsorted_spmm;
  return multiply(coo._indices()[0], coo._indices()[1], coo._values(), a.size(0), b);
}

// A `beta` of 0 drops the addend's NaNs too.
Tensor blend(const Tensor& addend, const Tensor& product, const Scalar& beta, const Scalar& alpha) {
  const auto scaled = [&](const Tensor& it, const Scalar& factor) {
    return factor.equal(1) ? it : it.mul(factor).to(product.scalar_type());
  };
  Tensor term = scaled(is_dense(addend) ? product.to_dense() : product, alpha);
  TORCH_CHECK(at::is_expandable_to(addend.sizes(), product.sizes()), "An addend of size ",
              addend.sizes(), " does not broadcast to ", product.sizes());
  if (beta.equal(0)) return term;
  check_same_dtype("addmm", addend, product);
  return term + scaled(is_dense(addend) ? addend : as_coo(addend), beta);
}

Tensor addmm(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
             const Scalar& alpha) {
  const Tensor sum = blend(self, matrix_product(a, b), beta, alpha);
  return is_dense(sum) || self.is_sparse() ? sum : sum.to_sparse(self.layout());
}

Tensor& addmm_out(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                  const Scalar& alpha, Tensor& out) {
  return assign(out, blend(self, matrix_product(a, b), beta, alpha));
}

Tensor& addmm_in_place(Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                       const Scalar& alpha) {
  const Tensor sum = blend(self, matrix_product(a, b), beta, alpha);
  TORCH_CHECK(sum.sizes() == self.sizes(), "addmm_: expected self of size ", sum.sizes());
  return assign(self, sum);
}

Tensor& addmv_out(const Tensor& self, const Tensor& matrix, const Tensor& vector,
                  const Scalar& beta, const Scalar& alpha, Tensor& out) {
  return assign(out,
                blend(self, matrix_product(matrix, vector.unsqueeze(-1)).squeeze(1), beta, alpha));
}

// As one block-diagonal matrix.
Tensor bmm(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.is_sparse() && is_dense(b), "bmm_sparse: expected a sparse and a dense factor");
  check_factors(a, b, 3);
  const std::vector<Tensor> index = a._indices().unbind();
  const auto multiply = a.is_coalesced() ? spmm : unsorted_spmm;
  return multiply(index[1].add(index[0], a.size(1)), index[2].add(index[0], a.size(2)), a._values(),
                  a.size(0) * a.size(1), b.flatten(0, 1))
      .unflatten(0, {a.size(0), a.size(1)});
}

Tensor& bmm_out(const Tensor& a, const Tensor& b, Tensor& out) {
  return assign(out, sparse::bmm(a, b));
}

Tensor sampled_addmm(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                     const Scalar& alpha) {
  TORCH_CHECK(self.layout() == at::kSparseCsr && is_dense(a) && is_dense(b),
              "sampled_addmm: expected a CSR input and dense factors");
  check_factors(a, b, a.dim());
  check_same_device(self, a);
  check_same_dtype("sampled_addmm", self, a);
  at::DimVector sizes(a.sizes());
  sizes.back() = b.size(-1);
  TORCH_CHECK(self.sizes().equals(IntArrayRef(sizes).slice(self.dim() == 2 ? sizes.size() - 2 : 0)),
              "sampled_addmm: the input has the size ", self.sizes(), ", but the product ",
              IntArrayRef(sizes));
  const auto batched = [&](const Tensor& part) {
    std::vector<int64_t> own(sizes.begin(), sizes.end() - 1);
    own.back() = part.size(-1);
    return part.expand(own).clone(at::MemoryFormat::Contiguous);
  };
  const Tensor starts = batched(self.crow_indices());
  const Tensor columns = batched(self.col_indices());
  const Tensor rows = rows_of(starts, self._nnz());
  Tensor dots = at::empty(columns.sizes(), a.options());
  const int64_t terms_each = std::max<int64_t>(a.numel() / std::max<int64_t>(a.size(-2), 1), 1);
  const int64_t step = std::max<int64_t>(kMostTermsAtOnce / terms_each, 1);
  for (int64_t first = 0; first < self._nnz(); first += step) {
    const auto lines = [&](const Tensor& matrix, const Tensor& which) {
      const Tensor some = which.slice(-1, first, first + step).to(at::kLong).unsqueeze(-1);
      return matrix.take_along_dim(some, -2).to(compute_options(a));
    };
    dots.slice(-1, first, first + step).copy_((lines(a, rows) * lines(b.mT(), columns)).sum(-1));
  }
  return at::_sparse_csr_tensor_unsafe(starts, columns, blend(self.values(), dots, beta, alpha),
                                       sizes, self.options());
}

Tensor& sampled_addmm_out(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                          const Scalar& alpha, Tensor& out) {
  return assign(out, sampled_addmm(self, a, b, beta, alpha));
}

Tensor entries_in_rows(const Tensor& csr) {
  return csr.crow_indices().diff().clamp_min(1).unsqueeze(1);
}

// Also gives the entry that won each maximum or minimum.
std::tuple<Tensor, Tensor> reducing_mm(const Tensor& self, const Tensor& dense,
                                       std::string_view reduce) {
  TORCH_CHECK(self.layout() == at::kSparseCsr && is_dense(dense),
              "sparse_mm_reduce: expected a CSR and a dense matrix");
  const ReductionType type = at::native::get_reduction_enum(reduce);
  TORCH_CHECK(type != ReductionType::PROD,
              "sparse_mm_reduce: reduce type of prod has not been enabled.");
  const at::TensorOptions counting = self.col_indices().options();
  if (type == ReductionType::SUM) return {matrix_product(self, dense), at::empty({0}, counting)};
  if (type == ReductionType::MEAN) {
    return {matrix_product(self, dense).div_(entries_in_rows(self)), at::empty({0}, counting)};
  }
  check_factors(self, dense, 2);
  const Tensor terms = dense.index_select(0, self.col_indices()) * self.values().unsqueeze(1);
  const Tensor rows = rows_of(self.crow_indices(), self._nnz()).unsqueeze(1).expand_as(terms);
  const Tensor out = at::zeros({self.size(0), dense.size(1)}, dense.options())
                         .scatter_reduce_(0, rows, terms, reduce, /*include_self=*/false);
  const Tensor wins = terms.eq(out.gather(0, rows)) | terms.isnan();
  const Tensor entries =
      at::where(wins, at::arange(self._nnz(), counting).unsqueeze(1), self._nnz());
  return {out,
          at::full(out.sizes(), self._nnz(), counting).scatter_reduce_(0, rows, entries, "amin")};
}

std::tuple<Tensor, Tensor> reducing_mm_backward(const Tensor& self, const Tensor& grad,
                                                const Tensor& dense, std::string_view reduce,
                                                const Tensor& winners, std::array<bool, 2> wanted) {
  const ReductionType type = at::native::get_reduction_enum(reduce);
  const Tensor rows = rows_of(self.crow_indices(), self._nnz());
  const Tensor columns = self.col_indices();
  Tensor each =
      (type == ReductionType::MEAN ? grad / entries_in_rows(self) : grad).index_select(0, rows);
  if (type == ReductionType::MAX || type == ReductionType::MIN) {
    const Tensor entries = at::arange(self._nnz(), winners.options()).unsqueeze(1);
    each.masked_fill_(winners.index_select(0, rows).ne(entries), 0);
  }
  Tensor grad_self;
  if (wanted[0]) {
    grad_self = self.clone();
    grad_self.values().copy_((each * dense.index_select(0, columns)).sum(1));
  }
  return {grad_self, wanted[1]
                         ? sum_by_group(each * self.values().unsqueeze(1), columns, dense.size(0))
                         : Tensor()};
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  library.impl("addmm", sparse::addmm);
  library.impl("addmm.out", sparse::addmm_out);
  library.impl("addmm_", addmm_in_place);
  library.impl("bmm", sparse::bmm);
  library.impl("bmm.out", sparse::bmm_out);
  library.impl("_sparse_sparse_matmul", matrix_product);
}

TORCH_LIBRARY_IMPL(aten, SparseCsrPrivateUse1, library) {
  library.impl("addmm", sparse::addmm);
  library.impl("addmm.out", sparse::addmm_out);
  library.impl("addmv.out", sparse::addmv_out);
  library.impl("sparse_sampled_addmm", sampled_addmm);
  library.impl("sparse_sampled_addmm.out", sampled_addmm_out);
  library.impl("_sparse_mm_reduce_impl", reducing_mm);
  library.impl("_sparse_mm_reduce_impl_backward", reducing_mm_backward);
}

}  // namespace ocl::aten::sparse
