#include "torch/ops/nn/attention.h"

#include "torch/dispatch/table.h"

// Fused attention as pure operators, which a compiled graph may recompute or replay. The graph
// draws the dropout's random `words` itself: an int64 for each query.
namespace ocl::aten {
namespace {

std::tuple<Tensor, Tensor> forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                   const OptionalTensor& bias, const OptionalTensor& words,
                                   double dropout, bool is_causal, std::optional<double> scale,
                                   bool has_backward) {
  AttentionCall call =
      describe_attention(query, key, value, bias.value_or(Tensor()), is_causal, scale);
  add_dropout(call, dropout, words);
  call.described.has_backward = has_backward;
  return run_attention(call);
}

std::tuple<Tensor, Tensor, Tensor> backward(const Tensor& grad_out, const Tensor& out,
                                            const Tensor& statistics, const Tensor& query,
                                            const Tensor& key, const Tensor& value,
                                            const OptionalTensor& bias, const OptionalTensor& words,
                                            double dropout, bool is_causal,
                                            std::optional<double> scale) {
  AttentionCall call =
      describe_attention(query, key, value, bias.value_or(Tensor()), is_causal, scale);
  add_dropout(call, dropout, words);
  return attention_gradients(call, out, statistics.contiguous(), grad_out);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(ocl, library) {
  const std::string call =
      "Tensor query, Tensor key, Tensor value, Tensor? bias, Tensor? words, float dropout, "
      "bool is_causal, float? scale";
  library.def(text("attention({}, bool has_backward) -> (Tensor, Tensor)", call).c_str());
  library.def(text("attention_backward(Tensor grad_out, Tensor out, Tensor statistics, {}) -> "
                   "(Tensor, Tensor, Tensor)",
                   call)
                  .c_str());
}

TORCH_LIBRARY_IMPL(ocl, PrivateUse1, library) {
  Table table(library);
  table.add("ocl::attention", forward);
  table.add("ocl::attention_backward", backward);
}

}  // namespace ocl::aten
