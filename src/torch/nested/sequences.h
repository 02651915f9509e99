#pragma once

#include <ATen/NestedTensorImpl.h>

#include "torch/tensors.h"

// A nested tensor whose items differ only in their first dimension is their tokens, one after
// another. Attention and the transformer's layers work on those, with no padding.
namespace ocl::aten::nested {

inline const Tensor& item_sizes(const Tensor& nested) {
  return at::native::get_nested_tensor_impl(nested)->get_nested_sizes();
}

bool differs_only_in_length(const Tensor& nested);
// These three are differentiable. The first is flat, and the second (token, ...).
Tensor dense_values(const Tensor& nested);
Tensor tokens_of(const Tensor& nested);
Tensor with_tokens(const Tensor& lengths, const Tensor& tokens);

// On the host.
inline Tensor lengths_of(const Tensor& nested) { return item_sizes(nested).select(1, 0); }

struct Extents {
  Extents(const Tensor& lengths, c10::Device device);

  Tensor rows;  // (sequence, 2): its first token, and its length
  int64_t longest;
};

// On (token, head, feature). It is differentiable.
Tensor attend_to_sequences(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& query_rows, const Tensor& key_rows,
                           c10::SymInt longest_query, c10::SymInt longest_key, double dropout,
                           bool is_causal, std::optional<double> scale);

// Between (token, ...) and (item, token, ...), where item i has the tokens from offsets[i] on.
Tensor pad(const Tensor& tokens, const Tensor& offsets, int64_t length, double padding);
Tensor unpad(const Tensor& padded, const Tensor& offsets, int64_t tokens);
Tensor offsets_of(const Tensor& lengths, c10::Device device);

}  // namespace ocl::aten::nested
