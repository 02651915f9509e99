#include "kernels/packed/products.h"
#include "torch/device/memory.h"
#include "torch/dispatch/float8.h"
#include "torch/ops/composed.h"

// Products of float8 matrices, with a scale for each matrix, or for each row and column.
namespace ocl::aten {
namespace {

// Of the unscaled matrices, in float32. The second holds the weights, and is decoded as it is read.
Tensor float8_product(const Tensor& a, const Tensor& b) {
  const bool is_e4m3 = b.scalar_type() == at::kFloat8_e4m3fn;
  const kernels::WeightFormat& format = kernels::weight_format(is_e4m3 ? "e4m3" : "e5m2");
  const bool has_blocks =
      (is_e4m3 || b.scalar_type() == at::kFloat8_e5m2) && b.size(0) % format.block_weights == 0;
  if (!has_blocks) return at::mm(a.to(at::kFloat), b.to(at::kFloat));
  Tensor blocks = b.t().contiguous();
  if (address_of(blocks) % kernels::kPackedAlignment != 0) blocks = blocks.clone();
  const Tensor x = a.to(at::kHalf);  // which holds every float8
  Tensor out = allocate({a.size(0), b.size(1)}, a.options().dtype(at::kFloat));
  kernels::multiply_packed(view(out), view(x), {format, raw_view(blocks)});
  return out;
}

Tensor checked_scale(const char* name, const Tensor& scale, IntArrayRef line) {
  TORCH_CHECK(scale.scalar_type() == at::kFloat && (scale.numel() == 1 || scale.sizes() == line),
              "_scaled_mm: ", name, " must be float32, with one element or of size ", line,
              ", but is ", scale.scalar_type(), " of size ", scale.sizes());
  return scale.numel() == 1 ? scale.reshape({}) : scale;
}

Tensor scaled_mm(const Tensor& a, const Tensor& b, const Tensor& a_scale, const Tensor& b_scale,
                 const OptionalTensor& bias, const OptionalTensor& result_scale,
                 std::optional<ScalarType> dtype, bool /*sums_fast*/) {
  TORCH_CHECK(float8_of(a.scalar_type()) && float8_of(b.scalar_type()),
              "_scaled_mm: expected float8 matrices, but got ", a.scalar_type(), " and ",
              b.scalar_type());
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0),
              "_scaled_mm: mat1 and mat2 shapes cannot be multiplied (", a.sizes(), " and ",
              b.sizes(), ")");
  const Tensor addend = bias.value_or(Tensor());
  TORCH_CHECK(!addend.defined() || addend.numel() == b.size(1), "_scaled_mm: bias must have ",
              b.size(1), " elements, but has ", addend.numel());
  const Tensor scales = checked_scale("scale_a", a_scale, {a.size(0), 1}) *
                        checked_scale("scale_b", b_scale, {1, b.size(1)});
  Tensor out = float8_product(a, b);
  out = addend.defined() ? at::addcmul(addend.flatten(), out, scales) : out.mul_(scales);
  const ScalarType type = dtype.value_or(a.scalar_type());
  if (result_scale && result_scale->defined() && float8_of(type)) {
    out.mul_(checked_scale("scale_result", *result_scale, {1}));  // as on CUDA
  }
  return out.to(type);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<scaled_mm>(table, "_scaled_mm");
}

}  // namespace ocl::aten
