#include "torch/ops/nn/attention_composed.h"

#include "torch/compiled/host_draws.h"
#include "torch/device/memory.h"
#include "torch/dispatch/fallback_log.h"
#include "torch/dispatch/plain_retry.h"

namespace ocl::aten {
namespace {

constexpr double kHiddenLogit = -ir::kInfinity;

Tensor widened(const AttentionCall& call, const Tensor& tensor) {
  return tensor.to(compute_options(call.query));
}

int64_t sharing_heads(const AttentionCall& call) { return call.query.size(1) / call.key.size(1); }

Tensor for_each_head(const AttentionCall& call, const Tensor& shared) {
  const Tensor copies = widened(call, shared).unsqueeze(2);
  return copies.expand({-1, -1, sharing_heads(call), -1, -1}).flatten(1, 2);
}

// Whether each query sees each key.
Tensor within_sequences(const AttentionCall& call) {
  const auto members = [](const Tensor& tokens, const Tensor& rows) {
    const Tensor places = at::arange(tokens.size(2), rows.options()) - rows.narrow(1, 0, 1);
    const Tensor is_member = places.ge(0) & places.lt(rows.narrow(1, 1, 1));
    return std::pair(is_member.to(at::kFloat), (places * is_member).sum(0));
  };
  const auto [has_query, query_places] = members(call.query, call.query_rows);
  const auto [has_key, key_places] = members(call.key, call.key_rows);
  const Tensor together = has_query.t().matmul(has_key).gt(0);
  return call.described.is_causal ? together & key_places.le(query_places.unsqueeze(1)) : together;
}

Tensor logits_of(const AttentionCall& call, const Tensor& queries, const Tensor& keys,
                 const OptionalTensor& slopes = {}) {
  Tensor logits = queries.matmul(keys.mT()) * call.described.scale;
  if (call.described.sequences) return logits.where(within_sequences(call), kHiddenLogit);
  if (const kernels::Scoring* scoring = call.described.scoring) {
    kernels::rescore(*scoring, view(logits), optional_view(slopes));
  }
  if (const Tensor& bias = call.bias; bias.defined()) {
    logits = bias.scalar_type() == at::kBool ? at::where(bias, logits, kHiddenLogit)
                                             : logits + widened(call, bias);
  }
  if (!call.described.is_causal) return logits;
  const Tensor all = at::ones({queries.size(2), keys.size(2)}, queries.options().dtype(at::kBool));
  return logits.masked_fill(all.triu(1), kHiddenLogit);
}

// As kernels::AttentionDropout decides it.
Tensor kept_on_host(const AttentionCall& call, IntArrayRef sizes) {
  const Tensor given = call.words.defined() ? call.words.cpu() : Tensor();
  const auto threshold = static_cast<uint32_t>(std::min(call.dropout * 0x1p32, 0x1p32 - 1));
  Tensor kept = at::empty(sizes, at::kBool);
  bool* next = kept.mutable_data_ptr<bool>();
  for (int64_t query = 0; query < kept.numel() / sizes[3]; ++query) {
    const uint64_t words = given.defined()
                               ? given.const_data_ptr<int64_t>()[query]
                               : HostDraws(call.described.dropout.stream(), query).long_word();
    for (uint32_t key = 0; key < sizes[3]; ++key) {
      uint32_t hash = static_cast<uint32_t>(words) + key * 0x9E3779B9;
      hash = (hash ^ hash >> 16) * 0x85EBCA6B;
      hash = (hash ^ hash >> 13 ^ static_cast<uint32_t>(words >> 32)) * 0xC2B2AE35;
      *next++ = hash >= threshold;
    }
  }
  return kept;
}

Tensor after_dropout(const AttentionCall& call, const Tensor& weights) {
  if (call.dropout == 0) return weights;
  Tensor factors = allocate(weights.sizes(), weights.options());
  try {
    with_plain_retry([&] { kernels::dropout_factors(view(factors), call.described.dropout); });
  } catch (const Unsupported& unsupported) {
    record_fallback("ocl::attention_dropout", unsupported.what());
    const double scale = call.dropout < 1 ? 1 / (1 - call.dropout) : 0;
    factors.copy_(kept_on_host(call, weights.sizes()).to(weights.scalar_type()) * scale);
  }
  return weights * factors;
}

}  // namespace

void composed_attention(const AttentionCall& call, const Tensor& out, const Tensor& statistics) {
  const c10::impl::ExcludeDispatchKeyGuard exact(c10::DispatchKey::AutocastPrivateUse1);
  const at::NoGradGuard no_grad;
  const Tensor logits = logits_of(call, widened(call, call.query), for_each_head(call, call.key));
  const Tensor largest = logits.amax(-1, /*keepdim=*/true);
  const Tensor is_blind = largest == kHiddenLogit;
  const Tensor terms = (logits - largest.masked_fill(is_blind, 0)).exp();
  const Tensor total = terms.sum(-1, /*keepdim=*/true);
  const Tensor weights = terms / total.masked_fill(is_blind, 1);
  out.copy_(after_dropout(call, weights).matmul(for_each_head(call, call.value)));
  statistics.copy_(at::cat({largest, total}, -1));
}

std::tuple<Tensor, Tensor, Tensor, Tensor> composed_gradients(const AttentionCall& call,
                                                              const Tensor& grad_out,
                                                              bool wants_bias) {
  const c10::impl::ExcludeDispatchKeyGuard exact(c10::DispatchKey::AutocastPrivateUse1);
  const ScalarType type = call.query.scalar_type();
  const auto for_key_heads = [&](const Tensor& gradient) {
    return gradient.unflatten(1, {-1, sharing_heads(call)}).sum(2).to(type);
  };
  const Tensor queries = widened(call, call.query);
  const Tensor keys = for_each_head(call, call.key);
  const Tensor pull = widened(call, grad_out);
  const Tensor& bias = call.bias;
  const double scale = call.described.scale;

  OptionalTensor slopes;
  if (call.described.scoring != nullptr) {
    slopes = allocate({queries.size(0), queries.size(1), queries.size(2), keys.size(2)},
                      queries.options());
  }
  const Tensor weights = at::_safe_softmax(logits_of(call, queries, keys, slopes), -1);
  const Tensor kept = after_dropout(call, weights);
  const Tensor pulls = kept * pull.matmul(for_each_head(call, call.value).mT());
  Tensor grad_logits = pulls - weights * pulls.sum(-1, /*keepdim=*/true);
  if (call.grad_log_total.defined()) grad_logits.addcmul_(weights, call.grad_log_total);
  if (slopes) grad_logits.mul_(*slopes);
  return {(grad_logits.matmul(keys) * scale).to(type),
          for_key_heads(grad_logits.mT().matmul(queries) * scale),
          for_key_heads(kept.mT().matmul(pull)),
          wants_bias ? grad_logits.sum_to_size(bias.sizes()).to(bias.scalar_type()) : Tensor()};
}

}  // namespace ocl::aten
