#include "torch/ops/linalg/common.h"

// QR, eigenvalues and singular values.
namespace ocl::aten {
namespace {

using namespace at::meta;
using linalg::Direction;

TwoTensors geqrf(const Tensor& a) {
  check_type("torch.geqrf", a);
  TORCH_CHECK(a.dim() >= 2, "torch.geqrf: input must have at least 2 dimensions.");
  const Tensor factors = copy_of_matrices(a);
  const Tensor tau =
      at::empty(shape_of(batch_shape(a), std::min(a.size(-2), a.size(-1))), a.options());
  linalg::factor_qr(matrices(factors), vectors(tau));
  return {factors, tau};
}

void check_reflectors(const char* name, const Tensor& reflectors, const Tensor& tau) {
  TORCH_CHECK(reflectors.dim() >= 2, name, ": input must have at least 2 dimensions.");
  TORCH_CHECK(tau.dim() == reflectors.dim() - 1, name,
              ": Expected tau to have one dimension less than input, but got tau.ndim equal to ",
              tau.dim(), " and input.ndim is equal to ", reflectors.dim());
  const IntArrayRef batch = tau.sizes().slice(0, tau.dim() - 1);
  TORCH_CHECK(batch == batch_shape(reflectors), name,
              ": Expected batch dimensions of tau to be equal to input.shape[:-2], but got ",
              batch);
}

void form_q(const Tensor& q, const Tensor& reflectors, const Tensor& tau) {
  linalg::set_identity(matrices(q));
  linalg::reflect(Input(reflectors), Input(tau.unsqueeze(-1)), matrices(q), Direction::Backward);
}

Tensor householder_product(const Tensor& reflectors, const Tensor& tau) {
  constexpr const char* kName = "torch.linalg.householder_product";
  check_reflectors(kName, reflectors, tau);
  TORCH_CHECK(reflectors.size(-2) >= reflectors.size(-1), kName,
              ": input.shape[-2] must be greater than or equal to input.shape[-1]");
  TORCH_CHECK(reflectors.size(-1) >= tau.size(-1), kName,
              ": input.shape[-1] must be greater than or equal to tau.shape[-1]");
  check_type(kName, reflectors);
  check_same_dtype(kName, reflectors, tau);
  Tensor q = new_matrices(batch_shape(reflectors), reflectors.size(-2), reflectors.size(-1), tau);
  form_q(q, reflectors, tau);
  return q;
}

Tensor ormqr(const Tensor& reflectors, const Tensor& tau, const Tensor& other, bool left,
             bool transpose) {
  constexpr const char* kName = "torch.ormqr";
  check_reflectors(kName, reflectors, tau);
  TORCH_CHECK(other.dim() >= 2, kName, ": other must have at least 2 dimensions.");
  const int64_t side = left ? -2 : -1;
  TORCH_CHECK(other.size(side) == reflectors.size(-2), kName, ": other.shape[", side,
              "] must be equal to input.shape[-2]");
  TORCH_CHECK(tau.size(-1) == std::min(other.size(side), reflectors.size(-1)), kName,
              ": tau.shape[-1] must be equal to min(other.shape[", side, "], input.shape[-1])");
  TORCH_CHECK(batch_shape(other) == batch_shape(reflectors), kName,
              ": Expected batch dimensions of other to be equal to input.shape[:-2], but got ",
              batch_shape(other));
  check_type(kName, reflectors);
  for (const Tensor* tensor : {&tau, &other}) check_same_dtype(kName, reflectors, *tensor);
  // From the right, it is the adjoint of a product from the left.
  Tensor result = copy_of_matrices(left ? other : other.conj());
  linalg::reflect(Input(reflectors), Input(tau.unsqueeze(-1)),
                  matrices(left ? result : result.mT()),
                  transpose == left ? Direction::Forward : Direction::Backward);
  return left ? result : result.conj_physical_();
}

TwoTensors qr(const Tensor& a, std::string_view mode) {
  const auto [q, r] = shaped_by<structured_linalg_qr, 2>("linalg.qr", a, mode);
  const auto [factors, tau] = aten::geqrf(a);
  linalg::copy_lower(matrices(r.mT()), matrices(factors.narrow(-2, 0, r.size(-2)).mT()),
                     linalg::Diagonal::Stored);
  if (mode != "r") form_q(q, factors, tau);
  return {q, r};
}

TwoTensors eigh(const Tensor& a, std::string_view triangle, bool with_vectors) {
  const auto [values, basis] =
      shaped_by<structured__linalg_eigh, 2>("linalg.eigh", a, triangle, with_vectors);
  const bool upper = triangle == "U" || triangle == "u";
  linalg::decompose_symmetric(Input(upper ? a.mH() : a), vectors(values),
                              with_vectors ? std::optional(matrices(basis)) : std::nullopt);
  return {values, basis};
}

TwoTensors decompose_general(const char* name, const Tensor& a, bool with_vectors) {
  at::native::squareCheckInputs(a, name);
  TORCH_CHECK(!at::isReducedFloatingType(a.scalar_type()), name, " is not implemented for '",
              a.scalar_type(), "'");
  check_type(name, a);
  TORCH_CHECK(a.isfinite().all().item<bool>(), "torch.", name,
              ": input tensor should not contain infs or NaNs.");
  const Tensor values = at::empty(a.sizes().slice(0, a.dim() - 1),
                                  a.options().dtype(c10::toComplexType(a.scalar_type())));
  const Tensor basis =
      with_vectors ? new_matrices(batch_shape(a), a.size(-1), a.size(-1), values) : Tensor();
  linalg::decompose_general(Input(a), vectors(values),
                            with_vectors ? std::optional(matrices(basis)) : std::nullopt);
  return {values, basis};
}

TwoTensors eig(const Tensor& a) { return decompose_general("linalg.eig", a, true); }
Tensor eigvals(const Tensor& a) {
  return std::get<0>(decompose_general("linalg.eigvals", a, false));
}

ThreeTensors svd(const Tensor& a, bool full_matrices, bool with_vectors,
                 std::optional<std::string_view> driver) {
  const auto [u, values, vh] =
      shaped_by<structured__linalg_svd, 3>("linalg.svd", a, full_matrices, with_vectors, driver);
  TORCH_CHECK(!driver, "torch.linalg.svd: keyword argument `driver=` is only supported on CUDA ",
              "inputs with cuSOLVER backend.");
  std::optional<linalg::SingularVectors> bases;
  if (with_vectors) bases = {matrices(u), matrices(vh.mT())};
  const Tensor info = at::empty(batch_shape(a), a.options().dtype(at::kInt));
  linalg::decompose_singular(Input(a), vectors(values), bases, scalars(info));
  check_info("linalg.svd", info);
  return {u, values, vh};
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<geqrf, OutRule::Castable>(table, "geqrf");
  add_with_out_form<householder_product, OutRule::Castable>(table, "linalg_householder_product");
  add_with_out_form<ormqr, OutRule::SameType>(table, "ormqr");
  add_with_out_form<qr, OutRule::SameType>(table, "linalg_qr");
  add_with_out_form<eigh, OutRule::SameType>(table, "_linalg_eigh");
  add_with_out_form<eig, OutRule::Castable>(table, "linalg_eig");
  table.add("_linalg_eigvals", eigvals);
  table.add("linalg_eigvals.out", CopyingOutForm<eigvals, OutRule::Castable>::run);
  add_with_out_form<svd, OutRule::SameType>(table, "_linalg_svd");
}

}  // namespace ocl::aten
