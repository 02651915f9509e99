#include "torch/ops/nn/attention.h"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/loops/map.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"
#include "torch/nested/sequences.h"

// Attention within each of many sequences, for both layouts of nested tensors.
namespace ocl::aten::nested {
namespace {

using Gradients = std::tuple<Tensor, Tensor, Tensor>;

Tensor as_heads(const Tensor& tokens) { return tokens.transpose(0, 1).unsqueeze(0); }
Tensor as_tokens(const Tensor& heads) { return heads.squeeze(0).transpose(0, 1).contiguous(); }

// A sequence that leaves the tokens, or is longer than was said, is an error and becomes empty.
Tensor checked_rows(const Tensor& rows, int64_t tokens, int64_t longest) {
  Tensor checked = allocate(rows.sizes(), rows.options().dtype(at::kInt));
  kernels::map(
      "sequence_rows",
      [](kernels::Access out_first, kernels::Access out_length, Value first, Value length,
         Value tokens, Value longest) {
        const Value most = select((first >= 0) & (first <= cast_like(tokens, first)),
                                  min(tokens - to_index(first), longest), -1);
        const Value fits = (length >= 0) & (length <= cast_like(most, length));
        report_if(~fits, ir::Problem::IndexOutOfRange, length, lane(most, 0) + 1);
        out_first.store(select(fits & (length > 0), first, 0));
        out_length.store(select(fits, length, 0));
      },
      kernels::write(view(checked.select(1, 0))), kernels::write(view(checked.select(1, 1))),
      kernels::read(view(rows.select(1, 0))), kernels::read(view(rows.select(1, 1))), tokens,
      longest);
  return checked;
}

AttentionCall describe(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& query_rows, const Tensor& key_rows, int64_t longest_query,
                       int64_t longest_key, const OptionalTensor& words, double dropout,
                       bool is_causal, std::optional<double> scale) {
  TORCH_CHECK(query.dim() == 3 && key.dim() == 3 && value.dim() == 3 && key.numel() > 0 &&
                  key.size(2) == query.size(2) && query.size(1) % key.size(1) == 0 &&
                  key.sizes().slice(0, 2) == value.sizes().slice(0, 2),
              "attention cannot take the tokens of a query of size ", query.sizes(),
              ", a key of size ", key.sizes(), " and a value of size ", value.sizes());
  TORCH_CHECK(
      query_rows.dim() == 2 && query_rows.size(1) == 2 && query_rows.sizes() == key_rows.sizes(),
      "attention needs as many sequences of keys as of queries");
  for (const Tensor* tensor : {&key, &value}) check_same_dtype("attention", query, *tensor);
  AttentionCall call = {as_heads(query), as_heads(key), as_heads(value)};
  call.query_rows = checked_rows(query_rows, query.size(0), longest_query);
  call.key_rows = checked_rows(key_rows, key.size(0), longest_key);
  call.described = {
      view(call.query), view(call.key), view(call.value), {}, scale_of(scale, call.query),
      is_causal};
  call.described.sequences = {view(call.query_rows), view(call.key_rows),
                              std::max<int64_t>(longest_query, 1),
                              std::max<int64_t>(longest_key, 1)};
  add_dropout(call, dropout, words);
  return call;
}

std::tuple<Tensor, Tensor> forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                   const Tensor& query_rows, const Tensor& key_rows,
                                   int64_t longest_query, int64_t longest_key,
                                   const OptionalTensor& words, double dropout, bool is_causal,
                                   std::optional<double> scale, bool has_backward) {
  AttentionCall call = describe(query, key, value, query_rows, key_rows, longest_query, longest_key,
                                words, dropout, is_causal, scale);
  call.described.has_backward = has_backward;
  const auto [out, statistics] = run_attention(call);
  return {as_tokens(out), statistics};
}

Gradients backward(const Tensor& grad_out, const Tensor& out, const Tensor& statistics,
                   const Tensor& query, const Tensor& key, const Tensor& value,
                   const Tensor& query_rows, const Tensor& key_rows, int64_t longest_query,
                   int64_t longest_key, const OptionalTensor& words, double dropout, bool is_causal,
                   std::optional<double> scale) {
  const auto [of_query, of_key, of_value] =
      attention_gradients(describe(query, key, value, query_rows, key_rows, longest_query,
                                   longest_key, words, dropout, is_causal, scale),
                          as_heads(out), statistics.contiguous(), as_heads(grad_out));
  return {as_tokens(of_query), as_tokens(of_key), as_tokens(of_value)};
}

// Through the dispatcher, so that torch.compile sees it.
torch::jit::Stack call(const char* name, torch::jit::Stack stack) {
  c10::Dispatcher::singleton().findSchemaOrThrow(name, "").callBoxed(stack);
  return stack;
}

struct SequenceAttention : torch::autograd::Function<SequenceAttention> {
  static constexpr size_t kTensors = 5;

  // `options` are the operators' arguments after those five tensors.
  static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& query,
                        const Tensor& key, const Tensor& value, const Tensor& query_rows,
                        const Tensor& key_rows, const c10::IValue& options, bool has_backward) {
    torch::jit::Stack stack = {query, key, value, query_rows, key_rows};
    for (const c10::IValue& option : options.toTupleRef().elements()) stack.push_back(option);
    stack.emplace_back(has_backward);
    const torch::jit::Stack results = call("ocl::sequence_attention", std::move(stack));
    context->save_for_backward(
        {results[0].toTensor(), results[1].toTensor(), query, key, value, query_rows, key_rows});
    context->saved_data["options"] = options;
    return results[0].toTensor();
  }

  static std::vector<Tensor> backward(torch::autograd::AutogradContext* context,
                                      const std::vector<Tensor>& gradients) {
    TORCH_CHECK(!at::GradMode::is_enabled(),
                "attention over nested tensors has no second derivative");
    torch::jit::Stack stack = {gradients[0]};
    for (const Tensor& saved : context->get_saved_variables()) stack.emplace_back(saved);
    for (const c10::IValue& option : context->saved_data["options"].toTupleRef().elements()) {
      stack.push_back(option);
    }
    std::vector<Tensor> results;
    for (const c10::IValue& result : call("ocl::sequence_attention_backward", std::move(stack))) {
      results.push_back(result.toTensor());
    }
    results.resize(kTensors + 2);
    return results;
  }
};

// On (item, head, token, feature).
Tensor strided_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const OptionalTensor& mask, double dropout, bool is_causal,
                         std::optional<double> scale, bool enable_gqa) {
  const auto fits = [&](const Tensor& it) {
    return it.is_privateuseone() && it.is_nested() && it.layout() == at::kStrided &&
           it.dim() == 4 && it.size(0) == query.size(0) && it.numel() > 0 &&
           differs_only_in_length(it.transpose(1, 2));
  };
  if (is_present(mask) || !fits(query) || !fits(key) || !fits(value) ||
      (!enable_gqa && key.size(1) != query.size(1)) ||
      !item_sizes(key).narrow(1, 0, 2).equal(item_sizes(value).narrow(1, 0, 2))) {
    return at::native::scaled_dot_product_attention(query, key, value, mask, dropout, is_causal,
                                                    scale, enable_gqa);
  }
  const auto tokens = [](const Tensor& it) { return tokens_of(it.transpose(1, 2)); };
  const Tensor lengths = item_sizes(query).select(1, 1);
  const Extents queries(lengths, query.device());
  const Extents keys(item_sizes(key).select(1, 1), query.device());
  return with_tokens(lengths, attend_to_sequences(tokens(query), tokens(key), tokens(value),
                                                  queries.rows, keys.rows, queries.longest,
                                                  keys.longest, dropout, is_causal, scale))
      .transpose(1, 2);
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): the dispatcher takes a SymInt by value
Tensor attend_to_sequences(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& query_rows, const Tensor& key_rows,
                           c10::SymInt longest_query, c10::SymInt longest_key, double dropout,
                           bool is_causal, std::optional<double> scale) {
  OptionalTensor words;
  if (dropout != 0) {
    words = at::randint_symint(std::numeric_limits<int64_t>::max(),
                               {1, query.sym_size(1), query.sym_size(0)},
                               query.options().dtype(at::kLong));
  }
  const bool has_backward = at::GradMode::is_enabled() &&
                            (query.requires_grad() || key.requires_grad() || value.requires_grad());
  const c10::IValue options =
      c10::ivalue::Tuple::create(longest_query, longest_key, words, dropout, is_causal, scale);
  return SequenceAttention::apply(query, key, value, query_rows, key_rows, options, has_backward);
}
// NOLINTEND(performance-unnecessary-value-param)

TORCH_LIBRARY_FRAGMENT(ocl, library) {
  const std::string tensors =
      "Tensor query, Tensor key, Tensor value, Tensor query_rows, Tensor key_rows, "
      "SymInt longest_query, SymInt longest_key";
  const std::string options = "float dropout, bool is_causal, float? scale";
  library.def(text("attend_to_sequences({}, {}) -> Tensor", tensors, options).c_str(),
              attend_to_sequences);
  library.def(text("sequence_attention({}, Tensor? words, {}, bool has_backward) -> "
                   "(Tensor, Tensor)",
                   tensors, options)
                  .c_str());
  library.def(
      text("sequence_attention_backward(Tensor grad_out, Tensor out, Tensor statistics, {}, "
           "Tensor? words, {}) -> (Tensor, Tensor, Tensor)",
           tensors, options)
          .c_str());
}

TORCH_LIBRARY_IMPL(ocl, PrivateUse1, library) {
  Table table(library);
  table.add("ocl::sequence_attention", forward);
  table.add("ocl::sequence_attention_backward", backward);
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, library) {
  library.impl("scaled_dot_product_attention", strided_attention);
}

// One key serves the nested tensors of every device. Those of the others go on to PyTorch's kernel.
TORCH_LIBRARY_IMPL(aten, AutogradNestedTensor, library) {
  library.impl("scaled_dot_product_attention", strided_attention);
}

}  // namespace ocl::aten::nested
