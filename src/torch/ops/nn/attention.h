#pragma once

#include "kernels/attention/attention.h"
#include "torch/tensors.h"

// Fused attention on tensors, for the eager operator and for that of compiled graphs.
namespace ocl::aten {

// A call without dropout. `bias` may be undefined.
kernels::Attention describe_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const Tensor& bias, bool is_causal,
                                      std::optional<double> scale);

// The output and its statistics.
std::tuple<Tensor, Tensor> run_attention(const kernels::Attention& attention, const Tensor& query);

struct AttentionInputs {
  const Tensor& query;
  const Tensor& key;
  const Tensor& value;
};

// Those of the query, the key and the value; undefined if they are not wanted.
std::tuple<Tensor, Tensor, Tensor> attention_gradients(const kernels::Attention& attention,
                                                       const AttentionInputs& inputs,
                                                       const Tensor& out, const Tensor& statistics,
                                                       const Tensor& grad_out,
                                                       bool wants_query = true,
                                                       bool wants_key_and_value = true);

}  // namespace ocl::aten
