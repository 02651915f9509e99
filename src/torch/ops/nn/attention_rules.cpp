#include "torch/ops/nn/attention_rules.h"

#include "kernels/attention/attention.h"
#include "torch/dispatch/table.h"
#include "torch/ops/nn/transformed.h"

// Sends scaled_dot_product_attention to the fused kernels where they fit. The rest, bad arguments
// included, goes to PyTorch's composition of other operators. PyTorch's own hook for this choice is
// a dispatch stub, whose layout differs between its builds.
namespace ocl::aten {
namespace {

bool is_known_float(ScalarType type) {
  return type == at::kFloat || type == at::kDouble || type == at::kHalf || type == at::kBFloat16;
}

int64_t heads_of(const Tensor& tensor) { return tensor.dim() > 2 ? tensor.size(-3) : 1; }

IntArrayRef batches_of(const Tensor& tensor) {
  return tensor.sizes().slice(0, std::max<int64_t>(tensor.dim() - 3, 0));
}

bool have_matching_shapes(const Tensor& query, const Tensor& key, const Tensor& value) {
  const int64_t rank = query.dim();
  return rank >= 2 && key.dim() == rank && value.dim() == rank && query.numel() > 0 &&
         key.numel() > 0 && value.numel() > 0 && key.size(-1) == query.size(-1) &&
         key.sizes().slice(0, rank - 1) == value.sizes().slice(0, rank - 1) &&
         heads_of(query) % heads_of(key) == 0 &&
         at::is_expandable_to(batches_of(key), batches_of(query));
}

bool fits_as_bias(const Tensor& bias, const Tensor& query, const Tensor& key) {
  at::DimVector scores(query.sizes());
  scores.back() = key.size(-2);
  const ScalarType type = bias.scalar_type();
  return bias.device() == query.device() && at::is_expandable_to(bias.sizes(), scores) &&
         (type == at::kBool || type == at::kFloat || type == query.scalar_type());
}

// sdpa_kernel(SDPBackend.MATH) turns all of these off.
bool is_fusion_enabled() {
  const at::Context& context = at::globalContext();
  return context.userEnabledFlashSDP() || context.userEnabledMemEfficientSDP() ||
         context.userEnabledCuDNNSDP() || context.userEnabledOverrideableSDP();
}

// With exactly one batch dimension, which is the query's.
Tensor as_batch(const Tensor& tensor, IntArrayRef batches) {
  if (tensor.dim() == 4 && batches_of(tensor) == batches) return tensor;
  at::DimVector sizes(batches);
  const std::array rest = {heads_of(tensor), tensor.dim() > 1 ? tensor.size(-2) : 1,
                           tensor.dim() > 0 ? tensor.size(-1) : 1};
  sizes.append(rest.begin(), rest.end());
  return tensor.expand(sizes).reshape({c10::multiply_integers(batches), rest[0], rest[1], rest[2]});
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const OptionalTensor& mask, double dropout, bool is_causal,
                 std::optional<double> scale, bool enable_gqa) {
  const Tensor bias = mask.value_or(Tensor());
  const bool is_fused =
      is_fusion_enabled() &&
      std::ranges::none_of(std::array{&query, &key, &value, &bias},
                           [](const Tensor* tensor) { return is_transformed(*tensor); }) &&
      fits_fused_attention(query, key, value, bias) &&
      (enable_gqa ? query.dim() > 2 : heads_of(key) == heads_of(query) || heads_of(key) == 1);
  if (!is_fused) {
    return at::native::scaled_dot_product_attention(query, key, value, mask, dropout, is_causal,
                                                    scale, enable_gqa);
  }
  const IntArrayRef batches = batches_of(query);
  Tensor out = std::get<0>(at::_scaled_dot_product_fused_attention_overrideable(
      as_batch(query, batches), as_batch(key, batches), as_batch(value, batches),
      batches.size() > 1 && bias.defined() && bias.dim() > 3 ? as_batch(bias, batches) : mask,
      dropout, is_causal,
      /*return_debug_mask=*/false, scale));
  if (query.dim() == 4) return out;
  at::DimVector sizes(query.sizes());
  sizes.back() = value.size(-1);
  return at::_unsafe_view(out, sizes);
}

}  // namespace

int64_t widest_fused_head(ScalarType type, int device) {
  const bool has_kernels =
      is_fusion_enabled() && is_known_float(type) &&
      kernels::can_attend(launch::launcher(device).target(), dtype_of(type), kernels::kWidestHead);
  return has_kernels ? kernels::kWidestHead : 0;
}

bool fits_fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                          const Tensor& bias) {
  const ScalarType type = query.scalar_type();
  const auto is_like_query = [&](const Tensor& tensor) {
    return tensor.device() == query.device() && tensor.scalar_type() == type && !tensor.is_nested();
  };
  return is_known_float(type) && is_like_query(query) && is_like_query(key) &&
         is_like_query(value) && have_matching_shapes(query, key, value) &&
         (!bias.defined() || fits_as_bias(bias, query, key)) &&
         kernels::can_attend(launch::launcher(query.get_device()).target(), dtype_of(type),
                             std::max(key.size(-1), value.size(-1)));
}

// The first is reached in inference mode.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table(library).add("scaled_dot_product_attention", attention);
}
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  Table(library).add("scaled_dot_product_attention", attention);
}

}  // namespace ocl::aten
