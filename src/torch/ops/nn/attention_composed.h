#pragma once

#include "torch/ops/nn/attention.h"

// Fused attention's results from other operators, which store the scores. Statistics and dropout
// are the kernels' own, so either pass can be composed while the other is fused.
namespace ocl::aten {

void composed_attention(const AttentionCall& call, const Tensor& out, const Tensor& statistics);

// Those of the query, the key, the value and the bias. They can be differentiated.
std::tuple<Tensor, Tensor, Tensor, Tensor> composed_gradients(const AttentionCall& call,
                                                              const Tensor& grad_out,
                                                              bool wants_bias);

}  // namespace ocl::aten
