#include "torch/ops/nn/attention.h"

#include "torch/device/generator.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"
#include "torch/ops/nn/attention_rules.h"
#include "torch/ops/nn/transformed.h"

// PyTorch's hook for a backend's fused attention. Its statistics and seeds are the backend's own.
namespace ocl::aten {
namespace {

using Gradients = std::tuple<Tensor, Tensor, Tensor, Tensor>;

Tensor host_word(uint64_t word) { return at::scalar_tensor(static_cast<int64_t>(word), at::kLong); }

kernels::AttentionDropout dropout_of(double probability, const Tensor& seed, const Tensor& offset,
                                     const Tensor& query) {
  if (probability == 0) return {};
  return {
      probability,
      {static_cast<uint64_t>(seed.item<int64_t>()), static_cast<uint64_t>(offset.item<int64_t>())},
      dtype_of(query.scalar_type())};
}

double scale_of(std::optional<double> scale, const Tensor& query) {
  return scale.value_or(1 / std::sqrt(static_cast<double>(query.size(3))));
}

// Heads that were split off a projection are about to be joined again, which then needs no copy.
Tensor allocate_output(const Tensor& query, int64_t width) {
  const int64_t heads = query.size(1);
  const int64_t length = query.size(2);
  const std::array sizes = {query.size(0), heads, length, width};
  if (query.stride(1) >= query.stride(2)) return allocate(sizes, query.options());
  return allocate(sizes, {length * heads * width, width, heads * width, 1}, query.options());
}

std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor> attend(
    const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& bias,
    double dropout, bool is_causal, bool /*return_debug_mask*/, std::optional<double> scale) {
  TORCH_CHECK(dropout >= 0 && dropout <= 1,
              "dropout probability has to be between 0 and 1, but got ", dropout);
  kernels::Attention attention =
      describe_attention(query, key, value, bias.value_or(Tensor()), is_causal, scale);
  Tensor seed;
  Tensor offset;
  if (dropout > 0) {
    const kernels::RandomStream stream = next_stream(std::nullopt, query.device());
    seed = host_word(stream.seed);
    offset = host_word(stream.offset);
  }
  attention.dropout = dropout_of(dropout, seed, offset, query);
  attention.has_backward = query.requires_grad() || key.requires_grad() || value.requires_grad();
  const auto [out, statistics] = run_attention(attention, query);
  return {out, statistics, {}, {}, query.size(2), key.size(2), seed, offset, {}};
}

// Of differentiable operators, on stored scores.
Gradients composed_gradients(const Tensor& grad_out, const Tensor& query, const Tensor& key,
                             const Tensor& value, const Tensor& bias, bool wants_bias,
                             const kernels::AttentionDropout& dropout, bool is_causal,
                             double scale) {
  const c10::impl::ExcludeDispatchKeyGuard exact(c10::DispatchKey::AutocastPrivateUse1);
  const int64_t sharing = query.size(1) / key.size(1);
  const auto wide = [&](const Tensor& tensor) { return tensor.to(compute_options(query)); };
  const auto for_each_head = [&](const Tensor& shared) {
    return wide(shared).unsqueeze(2).expand({-1, -1, sharing, -1, -1}).flatten(1, 2);
  };
  const auto for_key_heads = [&](const Tensor& gradient) {
    return gradient.unflatten(1, {-1, sharing}).sum(2).to(key.scalar_type());
  };
  const Tensor queries = wide(query);
  const Tensor keys = for_each_head(key);
  const double hidden = -std::numeric_limits<double>::infinity();

  Tensor logits = queries.matmul(keys.mT()) * scale;
  if (bias.defined()) {
    logits =
        bias.scalar_type() == at::kBool ? at::where(bias, logits, hidden) : logits + wide(bias);
  }
  if (is_causal) {
    const Tensor future =
        at::ones({query.size(2), key.size(2)}, query.options().dtype(at::kBool)).triu(1);
    logits = logits.masked_fill(future, hidden);
  }
  const Tensor weights = at::_safe_softmax(logits, -1);
  Tensor kept = weights;
  if (dropout.is_active()) {
    const Tensor factors = allocate(weights.sizes(), weights.options());
    kernels::dropout_factors(view(factors), dropout);
    kept = weights * factors;
  }
  const Tensor pulls = kept * wide(grad_out).matmul(for_each_head(value).mT());
  const Tensor grad_logits = pulls - weights * pulls.sum(-1, /*keepdim=*/true);
  return {(grad_logits.matmul(keys) * scale).to(query.scalar_type()),
          for_key_heads(grad_logits.mT().matmul(queries) * scale),
          for_key_heads(kept.mT().matmul(wide(grad_out))),
          wants_bias ? grad_logits.sum_to_size(bias.sizes()).to(bias.scalar_type()) : Tensor()};
}

Gradients attend_backward(const Tensor& grad_out, const Tensor& query, const Tensor& key,
                          const Tensor& value, const Tensor& bias, std::array<bool, 4> wanted,
                          const Tensor& out, const Tensor& statistics, const Tensor& /*cum_seq_q*/,
                          const Tensor& /*cum_seq_k*/, int64_t /*max_q*/, int64_t /*max_k*/,
                          double dropout, bool is_causal, const Tensor& seed, const Tensor& offset,
                          std::optional<double> scale) {
  if (!grad_out.defined()) return {};
  kernels::Attention attention = describe_attention(query, key, value, bias, is_causal, scale);
  attention.dropout = dropout_of(dropout, seed, offset, query);
  const bool is_differentiated =
      std::ranges::any_of(std::array{&grad_out, &query, &key, &value}, [](const Tensor* tensor) {
        return (at::GradMode::is_enabled() && tensor->requires_grad()) || is_transformed(*tensor);
      });
  if (wanted[3] || is_differentiated) {
    return composed_gradients(grad_out, query, key, value, bias, wanted[3], attention.dropout,
                              is_causal, attention.scale);
  }

  return std::tuple_cat(attention_gradients(attention, {query, key, value}, out, statistics,
                                            grad_out, wanted[0], wanted[1] || wanted[2]),
                        std::tuple<Tensor>());
}

constexpr const char* kBackward = "_scaled_dot_product_fused_attention_overrideable_backward";

}  // namespace

kernels::Attention describe_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const Tensor& bias, bool is_causal,
                                      std::optional<double> scale) {
  TORCH_CHECK(query.dim() == 4 && fits_fused_attention(query, key, value, bias) &&
                  key.size(0) == query.size(0),
              "fused attention cannot take a query of size ", query.sizes(), ", a key of size ",
              key.sizes(), " and a value of size ", value.sizes(),
              " with these types; call scaled_dot_product_attention");
  kernels::Attention attention = {view(query), view(key), view(value), {}, scale_of(scale, query),
                                  is_causal};
  if (bias.defined()) {
    attention.bias = view(bias.expand({query.size(0), query.size(1), query.size(2), key.size(2)}));
  }
  return attention;
}

std::tuple<Tensor, Tensor> run_attention(const kernels::Attention& attention, const Tensor& query) {
  const Tensor out = allocate_output(query, attention.value.sizes[3]);
  const Tensor statistics =
      allocate({query.size(0), query.size(1), query.size(2), 2}, compute_options(query));
  kernels::attend(attention, view(out), view(statistics));
  return {out, statistics};
}

std::tuple<Tensor, Tensor, Tensor> attention_gradients(const kernels::Attention& attention,
                                                       const AttentionInputs& inputs,
                                                       const Tensor& out, const Tensor& statistics,
                                                       const Tensor& grad_out, bool wants_query,
                                                       bool wants_key_and_value) {
  const auto& [query, key, value] = inputs;
  const std::array out_sizes = {query.size(0), query.size(1), query.size(2), value.size(3)};
  TORCH_CHECK(
      out.sizes() == IntArrayRef(out_sizes) && grad_out.sizes() == out.sizes() &&
          statistics.sizes() == IntArrayRef({query.size(0), query.size(1), query.size(2), 2}) &&
          grad_out.scalar_type() == query.scalar_type(),
      "fused attention: the output, its gradient or its statistics do not match the query");
  std::tuple<Tensor, Tensor, Tensor> gradients;
  auto& [grad_query, grad_key, grad_value] = gradients;
  kernels::AttentionGradients views;
  if (wants_query) views.query = view(grad_query = at::empty_like(query));
  if (wants_key_and_value) {
    views.key_and_value = {view(grad_key = at::empty_like(key)),
                           view(grad_value = at::empty_like(value))};
  }
  kernels::attend_backward(attention, view(out), view(statistics), view(grad_out), views);
  return gradients;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_scaled_dot_product_fused_attention_overrideable", attend);
  table.add(kBackward, attend_backward);
}

// PyTorch has no derivative of the backward pass, so autograd records the composed one.
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  Table(library).add(kBackward, attend_backward);
}

}  // namespace ocl::aten
