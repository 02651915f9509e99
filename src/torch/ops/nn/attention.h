#pragma once

#include "kernels/attention/attention.h"
#include "torch/tensors.h"

// Fused attention on tensors, for the eager operator and for that of compiled graphs.
namespace ocl::aten {

struct AttentionCall {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor bias;  // may be undefined
  kernels::Attention described;
  double dropout = 0;
  Tensor words = {};       // those that `described` refers to, if the caller has drawn them
  Tensor query_rows = {};  // of `described.sequences`
  Tensor key_rows = {};
  Tensor grad_log_total = {};  // see kernels::AttentionGradients
};

double scale_of(std::optional<double> scale, const Tensor& query);

// A call without dropout.
AttentionCall describe_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const Tensor& bias, bool is_causal, std::optional<double> scale);

// With an int64 for each query, which the caller has drawn.
void add_dropout(AttentionCall& call, double probability, const OptionalTensor& given);

// Where the driver refuses a kernel, these two are composed of other operators.

// The output and its statistics.
std::tuple<Tensor, Tensor> run_attention(const AttentionCall& call);

// Those of the query, the key and the value; one that is not wanted may be undefined.
std::tuple<Tensor, Tensor, Tensor> attention_gradients(const AttentionCall& call, const Tensor& out,
                                                       const Tensor& statistics,
                                                       const Tensor& grad_out,
                                                       bool wants_query = true,
                                                       bool wants_key_and_value = true);

}  // namespace ocl::aten
