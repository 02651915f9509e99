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

// torch.compile asks with symbolic sizes. What it cannot decide does not hold.
bool holds(const c10::SymBool& condition) { return TORCH_GUARD_OR_FALSE(condition); }

bool are_equal(const c10::SymInt& a, const c10::SymInt& b) { return holds(a.sym_eq(b)); }

bool broadcasts(c10::SymIntArrayRef from, c10::SymIntArrayRef to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](const auto& a, const auto& b) {
           return are_equal(a, 1) || are_equal(a, b);
         });
}

bool have_matching_shapes(const Tensor& query, const Tensor& key, const Tensor& value) {
  const c10::SymIntArrayRef q = query.sym_sizes();
  const c10::SymIntArrayRef k = key.sym_sizes();
  const c10::SymIntArrayRef v = value.sym_sizes();
  const size_t rank = q.size();
  if (rank < 2 || k.size() != rank || v.size() != rank) return false;
  const auto has_elements = [](const Tensor& it) { return holds(it.sym_numel().sym_gt(0)); };
  return has_elements(query) && has_elements(key) && has_elements(value) &&
         are_equal(k.back(), q.back()) &&
         std::equal(k.begin(), k.end() - 1, v.begin(), are_equal) &&
         holds(k.back().sym_le(kernels::kWidestHead)) &&
         holds(v.back().sym_le(kernels::kWidestHead)) &&
         (rank == 2 || (are_equal(q[rank - 3] % k[rank - 3], 0) &&
                        broadcasts(k.slice(0, rank - 3), q.slice(0, rank - 3))));
}

bool fits_as_bias(const Tensor& bias, const Tensor& query, const Tensor& key) {
  at::SymDimVector scores(query.sym_sizes());
  scores.back() = key.sym_size(-2);
  const ScalarType type = bias.scalar_type();
  return bias.device() == query.device() && broadcasts(bias.sym_sizes(), scores) &&
         (type == at::kBool || type == at::kFloat || type == query.scalar_type());
}

bool may_share_heads(const Tensor& query, const Tensor& key, bool enable_gqa) {
  if (query.dim() == 2) return !enable_gqa;
  const c10::SymInt heads = key.sym_size(-3);
  return enable_gqa || are_equal(heads, query.sym_size(-3)) || are_equal(heads, 1);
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
      std::ranges::none_of(std::array{&query, &key, &value, &bias},
                           [](const Tensor* tensor) { return is_transformed(*tensor); }) &&
      takes_fused_attention(query, key, value, bias, enable_gqa);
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

bool takes_fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& bias, bool enable_gqa) {
  return is_fusion_enabled() && fits_fused_attention(query, key, value, bias) &&
         may_share_heads(query, key, enable_gqa);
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
         kernels::can_attend(launch::launcher(query.device().index()).target(), dtype_of(type),
                             kernels::kWidestHead);
}

// The first is reached in inference mode.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table(library).add("scaled_dot_product_attention", attention);
}
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  Table(library).add("scaled_dot_product_attention", attention);
}

}  // namespace ocl::aten
