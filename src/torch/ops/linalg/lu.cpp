#include "torch/ops/linalg/common.h"

// The LU factorization, and what is built on it.
namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::Triangle;
using linalg::Diagonal;
using linalg::Direction;
using linalg::transposed;

ThreeTensors lu_factor(const Tensor& a, bool pivot, bool check_errors) {
  constexpr const char* kName = "torch.linalg.lu_factor_ex";
  const auto [factors, pivots, info] =
      shaped_by<structured_linalg_lu_factor_ex, 3>(kName, a, pivot, check_errors);
  linalg::factor_lu(matrices(factors.copy_(a)), vectors(pivots), scalars(info), pivot);
  if (check_errors) check_info(kName, info);
  return {factors, pivots, info};
}

// b = inverse(P L U) @ b, or the same with the transpose of P L U.
void solve_with_lu(const View& factors, const View& pivots, const View& b, bool transpose) {
  if (transpose) {
    linalg::solve_triangular(transposed(factors), b, Triangle::Lower, Diagonal::Stored);
    linalg::solve_triangular(transposed(factors), b, Triangle::Upper, Diagonal::Unit);
    linalg::swap_rows("lu_solve", b, pivots, Direction::Backward);
  } else {
    linalg::swap_rows("lu_solve", b, pivots, Direction::Forward);
    linalg::solve_triangular(factors, b, Triangle::Lower, Diagonal::Unit);
    linalg::solve_triangular(factors, b, Triangle::Upper, Diagonal::Stored);
  }
}

Tensor lu_solve(const Tensor& factors, const Tensor& pivots, const Tensor& b, bool left,
                bool adjoint) {
  const auto [x] = shaped_by<structured_linalg_lu_solve, 1>("torch.linalg.lu_solve", factors,
                                                            pivots, b, left, adjoint);
  view(b);  // a copy would take a tensor from any device
  x.copy_(b);
  solve_with_lu(Input(adjoint ? factors.conj() : factors, batch_shape(x)),
                Input(pivots.unsqueeze(-1), batch_shape(x)), matrices(left ? x : x.mT()),
                adjoint == left);
  return x;
}

ThreeTensors lu_unpack(const Tensor& factors, const Tensor& pivots, bool unpack_data,
                       bool unpack_pivots) {
  const auto [permutation, lower, upper] = shaped_by<structured_lu_unpack, 3>(
      "torch.lu_unpack", factors, pivots, unpack_data, unpack_pivots);
  const int64_t steps = std::min(factors.size(-2), factors.size(-1));
  if (unpack_pivots) {
    const at::DimVector expected = shape_of(batch_shape(factors), steps);
    TORCH_CHECK_VALUE(pivots.sizes().equals(expected), "Expected LU_pivots to have shape ",
                      IntArrayRef(expected), " but got ", pivots.sizes(), " instead.");
    linalg::set_identity(matrices(permutation));
    linalg::swap_rows("lu_unpack", matrices(permutation), Input(pivots.unsqueeze(-1)),
                      Direction::Backward);
  }
  if (unpack_data) {
    const Input both(factors);
    linalg::copy_lower(matrices(lower), linalg::columns_of(both, 0, steps), Diagonal::Unit);
    linalg::copy_lower(matrices(upper.mT()), transposed(linalg::rows_of(both, 0, steps)),
                       Diagonal::Stored);
  }
  return {permutation, lower, upper};
}

// Whether the LU that these return is of A or of its transpose is agreed between PyTorch's own
// composition and its derivative.
ThreeTensors lu(const Tensor& a, bool pivot) {
  return composed_by<at::native::structured_linalg_lu_out, 3>("linalg.lu", a, pivot);
}

FourTensors solve_by_lu(const Tensor& a, const Tensor& b, bool left, bool check_errors) {
  return composed_by<at::native::structured__linalg_solve_ex_out, 4>("linalg.solve", a, b, left,
                                                                     check_errors);
}

TwoTensors inverse(const Tensor& a, bool check_errors) {
  return composed_by<at::native::structured_linalg_inv_ex_out, 2>("linalg.inv", a, check_errors);
}

ThreeTensors determinant(const Tensor& a) {
  return composed_by<at::native::structured__linalg_det_out, 3>("linalg.det", a);
}

FourTensors log_determinant(const Tensor& a) {
  return composed_by<at::native::structured__linalg_slogdet_out, 4>("linalg.slogdet", a);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<lu_factor, OutRule::SameType>(table, "linalg_lu_factor_ex");
  add_with_out_form<lu_solve, OutRule::SameType>(table, "linalg_lu_solve");
  add_with_out_form<lu_unpack, OutRule::SameType>(table, "lu_unpack");
  add_with_out_form<lu, OutRule::SameType>(table, "linalg_lu");
  add_with_out_form<solve_by_lu, OutRule::SameType>(table, "_linalg_solve_ex");
  add_with_out_form<inverse, OutRule::SameType>(table, "linalg_inv_ex");
  add_with_out_form<determinant, OutRule::SameType>(table, "_linalg_det");
  add_with_out_form<log_determinant, OutRule::SameType>(table, "_linalg_slogdet");
}

}  // namespace ocl::aten
