#include "kernels/contraction/matmul.h"

#include "ir/activations.h"
#include "kernels/contraction/complex_product.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"
#include "torch/precision.h"

namespace ocl::aten {
namespace {

using namespace at::meta;

kernels::Contraction product_of(const View& out, const View& a, const View& b) {
  kernels::Contraction product = kernels::matmul(out, a, b);
  product.precision = matmul_precision();
  return product;
}

// beta * addend + alpha * product. With a beta of 0 the addend is not read, NaN or not.
kernels::Contraction with_addend(kernels::Contraction product, View addend, const Scalar& beta,
                                 const Scalar& alpha) {
  product.alpha = number(alpha);
  product.beta = number(beta);
  if (addend.rank() == 3) addend = addend.unsqueeze(1);
  if (!product.beta.equals(0)) product.addend = kernels::read(addend);
  return product;
}

// PyTorch leaves lazy conjugation to these operators.
kernels::Conjugated conjugation_of(const Tensor& a, const Tensor& b) {
  return {a.is_conj(), b.is_conj()};
}

void matmul(const Tensor& out, const Tensor& a, const Tensor& b) {
  if (out.is_conj()) return matmul(out.conj(), a.conj(), b.conj());
  check_same_dtype("matmul", a, b);
  kernels::contract("matmul", product_of(view(out), stored_view(a), stored_view(b)),
                    conjugation_of(a, b));
}

kernels::Contraction added_product(const Tensor& out, const Tensor& self, const Tensor& a,
                                   const Tensor& b, const Scalar& beta, const Scalar& alpha) {
  check_same_dtype("addmm", a, b);
  TORCH_CHECK(at::is_expandable_to(self.sizes(), out.sizes()), "addmm: an addend of size ",
              self.sizes(), " does not broadcast to ", out.sizes());
  return with_addend(product_of(view(out), stored_view(a), stored_view(b)), view(self), beta,
                     alpha);
}

void add_matmul(const Tensor& out, const Tensor& self, const Tensor& a, const Tensor& b,
                const Scalar& beta, const Scalar& alpha) {
  if (out.is_conj()) {
    return add_matmul(out.conj(), self.conj(), a.conj(), b.conj(), beta.conj(), alpha.conj());
  }
  kernels::contract(
      "addmm", added_product(out, self.is_conj() ? self.resolve_conj() : self, a, b, beta, alpha),
      conjugation_of(a, b));
}

void add_matmul_activate(const Tensor& out, const Tensor& self, const Tensor& a, const Tensor& b,
                         const Scalar& beta, const Scalar& alpha, bool use_gelu) {
  require<Unsupported>(out.is_floating_point(), "an activation is fused only for floats");
  kernels::Contraction product = added_product(out, self, a, b, beta, alpha);
  product.activation = use_gelu ? ir::math::gelu : ir::math::relu;
  kernels::contract("addmm_activation", product);
}

void add_matrix_vector(const Tensor& out, const Tensor& self, const Tensor& matrix,
                       const Tensor& vector, const Scalar& beta, const Scalar& alpha) {
  check_same_dtype("addmv", matrix, vector);
  const kernels::Contraction product =
      kernels::matmul(view(out).unsqueeze(1), view(matrix), view(vector).unsqueeze(1));
  kernels::contract("addmv", with_addend(product, view_with_dims(self).unsqueeze(1), beta, alpha),
                    kernels::Conjugated());
}

Tensor dot(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.dim() == 1 && b.dim() == 1, "1D tensors expected, but got ", a.dim(), "D and ",
              b.dim(), "D tensors");
  TORCH_CHECK(a.scalar_type() == b.scalar_type(),
              "dot : expected both vectors to have same dtype, but found ", a.scalar_type(),
              " and ", b.scalar_type());
  TORCH_CHECK(a.numel() == b.numel(), "inconsistent tensor size, expected tensor [", a.numel(),
              "] and src [", b.numel(), "] to have the same number of elements");
  Tensor out = allocate({}, a.options());
  kernels::contract("dot",
                    kernels::matmul(view(out).unsqueeze(0).unsqueeze(0),
                                    stored_view(a).unsqueeze(0), stored_view(b).unsqueeze(1)),
                    conjugation_of(a, b));
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_mm>("mm", matmul);
  table.structured<structured_bmm>("bmm", matmul);
  table.structured<structured_addmm>("addmm", add_matmul);
  table.structured<structured_baddbmm>("baddbmm", add_matmul);
  table.structured<structured__addmm_activation>("_addmm_activation", add_matmul_activate);
  table.structured<structured_addmv>("addmv", add_matrix_vector);
  table.add("dot", dot);
}

}  // namespace ocl::aten
