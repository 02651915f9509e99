#include "kernels/indexing/indexing.h"
#include "kernels/loops/map.h"
#include "torch/ops/layers.h"

// Quantization-aware training: values are rounded to a grid, and stay floats.
namespace ocl::aten {
namespace {

using In = const Tensor&;
using Pair = std::tuple<Tensor, Tensor>;

// The values on the grid, and which of them were within its range.
Pair snap(In self, const kernels::Operand& scale, const kernels::Operand& zero, int64_t least,
          int64_t most) {
  TORCH_CHECK(least <= most, "`quant_min` should be less than or equal to `quant_max`.");
  require_floats(self);
  const Tensor out = at::empty_like(self);
  const Tensor is_inside = at::empty_like(self, at::kBool);
  const DType dtype = compute_type(dtype_of(self.scalar_type()));
  kernels::map(
      "fake_quantize",
      [](kernels::Access out, kernels::Access is_inside, Value x, Value given_scale,
         Value given_zero, Value least, Value most) {
        const Value scale = cast(given_scale, DType::F32);
        const Value zero = cast_like(given_zero, x);
        const Value level = rint(x * cast_like(1 / scale, x)) + zero;
        out.store((min(max(level, least), most) - zero) * cast_like(scale, x));
        is_inside.store((level >= least) & (level <= most));
      },
      kernels::write(view(out)), kernels::write(view(is_inside)), kernels::read(view(self)), scale,
      zero, operand(least, dtype), operand(most, dtype));
  return {out, is_inside};
}

Pair per_tensor(In self, double scale, int64_t zero, int64_t least, int64_t most) {
  TORCH_CHECK(least > most || (zero >= least && zero <= most),
              "`zero_point` must be between `quant_min` and `quant_max`.");
  return snap(self, operand(scale, DType::F32), operand(zero, DType::F32), least, most);
}

Pair per_tensor_if(In self, In scale, In zero, In is_enabled, int64_t least, int64_t most) {
  const auto [snapped, is_inside] = snap(self, operand(scale.reshape({}), DType::F32),
                                         operand(zero.reshape({}), DType::F32), least, most);
  const Tensor is_off = is_enabled.reshape({}).eq(0).to(self.device());
  return {at::where(is_off, self, snapped), is_inside.logical_or_(is_off)};
}

Pair per_channel(In self, In scale, In zero, int64_t axis, int64_t least, int64_t most) {
  require<Unsupported>(zero.scalar_type() == at::kInt && scale.scalar_type() == at::kFloat,
                       "its kernel takes float32 scales and int32 zero points");
  TORCH_CHECK(axis >= 0 && axis < self.dim(),
              "`axis` must be between 0 and number of dimensions of input");
  TORCH_CHECK(scale.dim() == 1 && zero.sizes() == scale.sizes() && scale.numel() == self.size(axis),
              "dimensions of scale and zero-point are not consistent with input tensor");
  kernels::report_unless("fake_quantize", view(zero.ge(least) & zero.le(most)));
  at::DimVector sizes(self.dim(), 1);
  sizes[axis] = self.size(axis);
  return snap(self, kernels::read(view(scale.reshape(sizes))),
              kernels::read(view(zero.reshape(sizes))), least, most);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("fake_quantize_per_tensor_affine_cachemask", per_tensor);
  table.add("_fake_quantize_per_tensor_affine_cachemask_tensor_qparams", per_tensor_if);
  table.add("fake_quantize_per_channel_affine_cachemask", per_channel);
}

}  // namespace
}  // namespace ocl::aten
