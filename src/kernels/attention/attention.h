#pragma once

#include <optional>

#include "kernels/attention/dropout.h"

namespace ocl::kernels {

// dropout(softmax(scale * query @ key^T + bias)) @ value, without storing the scores. Tensors are
// (batch, head, position, feature) and not empty. Neighbouring query heads may share a key head.
// A query that sees no key gets zeros.
struct Attention {
  View query;
  View key;
  View value;
  std::optional<View> bias = {};  // (batch, head, query, key); a bool one hides where it is false
  double scale = 1;
  bool is_causal = false;  // query i sees keys 0 to i
  AttentionDropout dropout = {};
  bool has_backward = false;  // whether its statistics will be used
  int registers = 0;          // that its tiles are sized for, in place of the tuned number
};

constexpr int64_t kWidestHead = 512;

// Whether `target` has kernels for heads of this type and this many features.
bool can_attend(const ir::Target& target, DType dtype, int64_t width);

// `statistics` is contiguous, and gets two numbers for each query: a logit near its largest, and
// the sum of exp(logit - that one). As one logarithm the sum would vanish beside a mask of -3e38.
void attend(const Attention& attention, const View& out, const View& statistics);

struct AttentionGradients {
  std::optional<View> query;
  std::optional<std::pair<View, View>> key_and_value;
};

// Uses no atomics, so the gradients are the same in every run.
void attend_backward(const Attention& attention, const View& out, const View& statistics,
                     const View& grad_out, const AttentionGradients& gradients);

}  // namespace ocl::kernels
