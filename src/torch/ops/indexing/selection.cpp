#include "ir/math.h"
#include "torch/dispatch/pointwise_table.h"
#include "torch/ops/indexing/scatter_order.h"

// Pointwise operators whose result is one of their inputs.
namespace ocl::aten {
namespace {

using namespace at::meta;
namespace math = ir::math;

template <class Bound>
void clamp(const Pointwise& run, const Tensor& x, const std::optional<Bound>& low,
           const std::optional<Bound>& high) {
  if (low && high) return run(math::clamp, x, *low, *high);
  if (low) return run(math::maximum, x, *low);
  if (high) run(math::minimum, x, *high);
}

struct WhereMeta : at::TensorIteratorBase {
  void meta(const Tensor& condition, const Tensor& self, const Tensor& other) {
    TORCH_CHECK(condition.scalar_type() == at::kBool || condition.scalar_type() == at::kByte,
                "where expected condition to be a boolean tensor, but got a tensor with dtype ",
                condition.scalar_type());
    const ScalarType type = at::result_type(self, other);
    const Tensor& out = maybe_get_output();
    TORCH_CHECK(!out.defined() || out.scalar_type() == type, "Expected out type to be ", type,
                " but got ", out.scalar_type());
    at::TensorIteratorConfig config;
    config.allow_cpu_scalars(true).check_all_same_dtype(false).declare_static_dtype(type);
    build(config.add_output(out).add_const_input(condition).add_const_input(self).add_const_input(
        other));
  }
};

void choose(const char* name, const Tensor& out, const Tensor& condition,
            const kernels::Operand& if_true, const Tensor& if_false) {
  const DType dtype = dtype_of(out.scalar_type());
  kernels::elementwise(
      name, [](Value c, Value a, Value b) { return select(cast(c, DType::Bool), a, b); }, dtype,
      view(out), {operand(condition, DType::Bool), if_true, operand(if_false, dtype)});
}

void where(const Tensor& out, const Tensor& condition, const Tensor& self, const Tensor& other) {
  choose("where", out, condition, operand(self, dtype_of(out.scalar_type())), other);
}

template <class Fill>
struct MaskedFillMeta : at::impl::MetaBase {
  void meta(const Tensor& self, const Tensor& mask, const Fill& value) {
    TORCH_CHECK(mask.scalar_type() == at::kBool,
                "masked_fill_ only supports boolean masks, but got mask with dtype ",
                mask.scalar_type());
    if constexpr (std::is_same_v<Fill, Tensor>) {
      TORCH_CHECK(value.dim() == 0,
                  "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ",
                  value.dim(), " dimension(s).");
    } else {
      number_for(value, self.scalar_type());
    }
    set_output_raw_strided(0, at::infer_size_dimvector(self.sizes(), mask.sizes()), {},
                           self.options());
    at::assert_no_partial_overlap(maybe_get_output(), mask);
  }
};

template <class Fill>
void masked_fill(const Tensor& out, const Tensor& self, const Tensor& mask, const Fill& value) {
  const kernels::Operand fill = operand(value, dtype_of(out.scalar_type()));
  if (!warn_if_expanded("masked_fill_", out)) return choose("masked_fill", out, mask, fill, self);
  // An element is filled if any of its copies is.
  Tensor distinct = out;
  Tensor chosen = mask.expand_as(out);
  for (int64_t dim = 0; dim < out.dim(); ++dim) {
    if (out.stride(dim) != 0 || out.size(dim) == 0) continue;
    distinct = distinct.narrow(dim, 0, 1);
    chosen = chosen.any(dim, /*keepdim=*/true);
  }
  choose("masked_fill", distinct, chosen, fill, distinct);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  table.row<structured_maximum>("maximum", math::maximum);
  table.row<structured_minimum>("minimum", math::minimum);
  table.row<structured_fmax>("fmax", [](Value a, Value b) { return max(a, b); });
  table.row<structured_fmin>("fmin", [](Value a, Value b) { return min(a, b); });

  table.choice<structured_clamp>("clamp", clamp<Scalar>);
  table.choice<structured_clamp_Tensor>("clamp.Tensor", clamp<Tensor>);
  table.row<structured_clamp_min>("clamp_min", math::maximum);
  table.row<structured_clamp_min_Tensor>("clamp_min.Tensor", math::maximum);
  table.row<structured_clamp_max>("clamp_max", math::minimum);
  table.row<structured_clamp_max_Tensor>("clamp_max.Tensor", math::minimum);

  table.structured<WhereMeta>("where.self", where);
  table.structured<MaskedFillMeta<Scalar>>("masked_fill.Scalar", masked_fill<Scalar>);
  table.structured<MaskedFillMeta<Tensor>>("masked_fill.Tensor", masked_fill<Tensor>);
}

}  // namespace ocl::aten
