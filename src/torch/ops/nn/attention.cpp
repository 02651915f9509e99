#include "torch/ops/nn/attention.h"

#include "torch/device/generator.h"
#include "torch/device/memory.h"
#include "torch/dispatch/plain_retry.h"
#include "torch/dispatch/table.h"
#include "torch/ops/nn/attention_composed.h"
#include "torch/ops/nn/attention_rules.h"
#include "torch/ops/nn/transformed.h"

// PyTorch's hook for a backend's fused attention. Its statistics and seeds are the backend's own.
namespace ocl::aten {
namespace {

using Gradients = std::tuple<Tensor, Tensor, Tensor, Tensor>;

Tensor host_word(uint64_t word) { return at::scalar_tensor(static_cast<int64_t>(word), at::kLong); }

void add_dropout(AttentionCall& call, double probability, const Tensor& seed,
                 const Tensor& offset) {
  if (probability == 0) return;
  call.dropout = probability;
  call.described.dropout = {
      probability,
      {static_cast<uint64_t>(seed.item<int64_t>()), static_cast<uint64_t>(offset.item<int64_t>())},
      call.described.query.dtype};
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
  AttentionCall call =
      describe_attention(query, key, value, bias.value_or(Tensor()), is_causal, scale);
  Tensor seed;
  Tensor offset;
  if (dropout > 0) {
    const kernels::RandomStream stream = next_stream(std::nullopt, query.device());
    seed = host_word(stream.seed);
    offset = host_word(stream.offset);
  }
  add_dropout(call, dropout, seed, offset);
  call.described.has_backward =
      query.requires_grad() || key.requires_grad() || value.requires_grad();
  const auto [out, statistics] = run_attention(call);
  return {out, statistics, {}, {}, query.size(2), key.size(2), seed, offset, {}};
}

template <bool kIsAboveAutograd>
Gradients attend_backward(const Tensor& grad_out, const Tensor& query, const Tensor& key,
                          const Tensor& value, const Tensor& bias, std::array<bool, 4> wanted,
                          const Tensor& out, const Tensor& statistics, const Tensor& cum_seq_q,
                          const Tensor& cum_seq_k, int64_t max_q, int64_t max_k, double dropout,
                          bool is_causal, const Tensor& seed, const Tensor& offset,
                          std::optional<double> scale) {
  if (!grad_out.defined()) return {};
  const bool is_differentiated =
      std::ranges::any_of(std::array{&grad_out, &query, &key, &value}, [](const Tensor* tensor) {
        return (at::GradMode::is_enabled() && tensor->requires_grad()) || is_transformed(*tensor);
      });
  if (kIsAboveAutograd && !is_differentiated) {
    const at::AutoDispatchBelowADInplaceOrView below;  // where it need not wait for its builds
    return at::_scaled_dot_product_fused_attention_overrideable_backward(
        grad_out, query, key, value, bias, wanted, out, statistics, cum_seq_q, cum_seq_k, max_q,
        max_k, dropout, is_causal, seed, offset, scale);
  }
  AttentionCall call = describe_attention(query, key, value, bias, is_causal, scale);
  add_dropout(call, dropout, seed, offset);
  if (wanted[3] || is_differentiated) return composed_gradients(call, grad_out, wanted[3]);
  return std::tuple_cat(
      attention_gradients(call, out, statistics, grad_out, wanted[0], wanted[1] || wanted[2]),
      std::tuple<Tensor>());
}

constexpr const char* kBackward = "_scaled_dot_product_fused_attention_overrideable_backward";

}  // namespace

double scale_of(std::optional<double> scale, const Tensor& query) {
  return scale.value_or(1 / std::sqrt(static_cast<double>(query.size(3))));
}

AttentionCall describe_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const Tensor& bias, bool is_causal, std::optional<double> scale) {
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
  return {query, key, value, bias, attention};
}

void add_dropout(AttentionCall& call, double probability, const OptionalTensor& given) {
  if (probability == 0) return;
  const Tensor words = given.value_or(Tensor());
  TORCH_CHECK(
      probability > 0 && probability <= 1 && words.defined() && words.scalar_type() == at::kLong &&
          words.sizes() == call.query.sizes().slice(0, 3) && words.device() == call.query.device(),
      "dropout needs a probability between 0 and 1, and an int64 for each query");
  call.dropout = probability;
  call.words = words.contiguous();
  call.described.dropout = kernels::AttentionDropout::with_words(
      probability, view(call.words.unsqueeze(-1).view(at::kInt)).as(DType::U32),
      call.described.query.dtype);
}

std::tuple<Tensor, Tensor> run_attention(const AttentionCall& call) {
  const Tensor& query = call.query;
  const Tensor out = allocate_output(query, call.value.size(3));
  const Tensor statistics =
      allocate({query.size(0), query.size(1), query.size(2), 2}, compute_options(query));
  try {
    with_plain_retry([&] { kernels::attend(call.described, view(out), view(statistics)); });
  } catch (const Unsupported&) {
    composed_attention(call, out, statistics);
  }
  return {out, statistics};
}

std::tuple<Tensor, Tensor, Tensor> attention_gradients(const AttentionCall& call, const Tensor& out,
                                                       const Tensor& statistics,
                                                       const Tensor& grad_out, bool wants_query,
                                                       bool wants_key_and_value) {
  const Tensor& query = call.query;
  const std::array out_sizes = {query.size(0), query.size(1), query.size(2), call.value.size(3)};
  TORCH_CHECK(
      out.sizes() == IntArrayRef(out_sizes) && grad_out.sizes() == out.sizes() &&
          statistics.sizes() == IntArrayRef({query.size(0), query.size(1), query.size(2), 2}) &&
          grad_out.scalar_type() == query.scalar_type(),
      "fused attention: the output, its gradient or its statistics do not match the query");
  std::tuple<Tensor, Tensor, Tensor> gradients;
  auto& [grad_query, grad_key, grad_value] = gradients;
  kernels::AttentionGradients views;
  if (call.grad_log_total.defined()) views.log_total = view(call.grad_log_total);
  if (wants_query) views.query = view(grad_query = at::empty_like(query));
  if (wants_key_and_value) {
    views.key_and_value = {view(grad_key = at::empty_like(call.key)),
                           view(grad_value = at::empty_like(call.value))};
  }
  try {
    with_plain_retry([&] {
      kernels::attend_backward(call.described, view(out), view(statistics), view(grad_out), views);
    });
  } catch (const Unsupported&) {
    const at::NoGradGuard no_grad;
    std::tie(grad_query, grad_key, grad_value, std::ignore) =
        composed_gradients(call, grad_out, /*wants_bias=*/false);
  }
  return gradients;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_scaled_dot_product_fused_attention_overrideable", attend);
  table.add(kBackward, attend_backward<false>);
}

// PyTorch has no derivative of the backward pass, so autograd records the composed one.
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  Table(library).add(kBackward, attend_backward<true>);
}

}  // namespace ocl::aten
