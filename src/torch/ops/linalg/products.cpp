#include "kernels/contraction/matmul.h"
#include "kernels/loops/map.h"
#include "torch/ops/linalg/common.h"
#include "torch/precision.h"

// The products that are not plain matrix products.
namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::read;

void check_addend(const char* name, const Tensor& addend, IntArrayRef shape) {
  TORCH_CHECK(at::is_expandable_to(addend.sizes(), shape), name, ": an addend of size ",
              addend.sizes(), " does not broadcast to ", shape);
}

void check_factor(const char* name, const Scalar& factor, ScalarType type) {
  TORCH_CHECK(!factor.isBoolean() || type == at::kBool, "Boolean ", name,
              " only supported for Boolean results.");
  TORCH_CHECK(is_inexact(dtype_of(type)) || factor.isIntegral(/*includeBool=*/true),
              "For integral input tensors, argument ", name,
              " must not be a floating point number.");
}

Tensor add_outer(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                 const Scalar& alpha) {
  TORCH_CHECK(a.dim() == 1, "addr: Expected 1-D argument vec1, but got ", a.dim(), "-D");
  TORCH_CHECK(b.dim() == 1, "addr: Expected 1-D argument vec2, but got ", b.dim(), "-D");
  const ScalarType type = c10::promoteTypes(self.scalar_type(), at::result_type(a, b));
  const DType common = dtype_of(type);
  check_factor("beta", beta, type);
  check_factor("alpha", alpha, type);
  Tensor out = at::empty({a.size(0), b.size(0)}, a.options().dtype(type));
  check_addend("addr", self, out.sizes());
  // With a beta of 0 the addend is not read, NaN or not.
  const DType computed = compute_type(common);
  const auto addend =
      number(beta).equals(0) ? operand(Scalar(0), computed) : operand(self, computed);
  kernels::elementwise(
      "addr",
      [](Value x, Value a, Value b, Value beta, Value alpha) { return beta * x + alpha * a * b; },
      common, view(out),
      {addend, read(view(a).unsqueeze(1)), read(view(b)), operand(beta, computed),
       operand(alpha, computed)});
  return out;
}

// One contraction, in which the batch is more depth.
Tensor add_batch_products(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                          const Scalar& alpha) {
  TORCH_CHECK(a.dim() == 3, "batch1 must be a 3D tensor");
  TORCH_CHECK(b.dim() == 3, "batch2 must be a 3D tensor");
  TORCH_CHECK(a.size(0) == b.size(0), "batch1 and batch2 must have same number of batches, got ",
              a.size(0), " and ", b.size(0));
  TORCH_CHECK(a.size(2) == b.size(1), "Incompatible matrix sizes for bmm (", a.size(1), "x",
              a.size(2), " and ", b.size(1), "x", b.size(2), ")");
  check_same_dtype("addbmm", a, b);
  check_same_dtype("addbmm", self, b);
  Tensor out = at::empty({a.size(1), b.size(2)}, a.options());
  check_addend("addbmm", self, out.sizes());
  kernels::Contraction product = kernels::matmul(view(out).unsqueeze(0), view(a), view(b));
  product.depth.set(0);
  product.precision = matmul_precision();
  product.alpha = number(alpha);
  product.beta = number(beta);
  if (!product.beta.equals(0)) product.addend = read(view(self));
  kernels::contract("addbmm", product, kernels::Conjugated());
  return out;
}

Tensor& add_batch_products_(Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                            const Scalar& alpha) {
  return deliver(self, add_batch_products(self, a, b, beta, alpha));
}

Tensor vdot(const Tensor& a, const Tensor& b) { return at::dot(a.conj(), b); }

Tensor multiply_bytes(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2, "_int_mm: Expected two matrices, but got ", a.dim(),
              "D and ", b.dim(), "D tensors");
  TORCH_CHECK(a.size(1) == b.size(0), "_int_mm: mat1 and mat2 shapes cannot be multiplied (",
              a.size(0), "x", a.size(1), " and ", b.size(0), "x", b.size(1), ")");
  TORCH_CHECK(a.scalar_type() == at::kChar || a.scalar_type() == at::kByte,
              "_int_mm: Expected self dtype to be int8 or uint8 but got ", a.dtype());
  TORCH_CHECK(b.scalar_type() == at::kChar, "_int_mm: Expected mat2 dtype to be int8 but got ",
              b.dtype());
  Tensor out = at::empty({a.size(0), b.size(1)}, a.options().dtype(at::kInt));
  kernels::contract("int_mm", kernels::matmul(view(out), view(a), view(b)));
  return out;
}

void cross(const Tensor& out, const Tensor& a, const Tensor& b, int64_t dim) {
  check_same_dtype("linalg.cross", a, b);
  TORCH_CHECK_NOT_IMPLEMENTED(a.scalar_type() != at::kBool, "\"cross\" not implemented for 'Bool'");
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, a);
  at::assert_no_overlap(out, b);
  const auto components = [&](const Tensor& tensor, auto as_operand) {
    kernels::OperandList list;
    for (int i = 0; i < 3; ++i) list.push_back(as_operand(view(tensor.select(dim, i))));
    return list;
  };
  kernels::map(
      "cross",
      [](kernels::Accesses out, kernels::Accesses a, kernels::Accesses b) {
        const ir::Values x = a.load();
        const ir::Values y = b.load();
        for (int i = 0; i < 3; ++i) {
          out[i].store(x[(i + 1) % 3] * y[(i + 2) % 3] - x[(i + 2) % 3] * y[(i + 1) % 3]);
        }
      },
      components(out, kernels::write), components(a, read), components(b, read));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<add_outer, OutRule::Castable>(table, "addr");
  add_with_out_form<add_batch_products, OutRule::SameType>(table, "addbmm");
  table.add("addbmm_", add_batch_products_);
  table.add("vdot", vdot);
  add_with_out_form<multiply_bytes, OutRule::SameType>(table, "_int_mm");
  table.structured<structured_linalg_cross>("linalg_cross", cross);
}

}  // namespace ocl::aten
