#pragma once

#include <optional>

#include "kernels/attention/dropout.h"
#include "kernels/attention/scoring.h"

// Scaled dot-product attention in the manner of FlashAttention: tiles of scores go through an
// online softmax and are never stored, so memory is linear in the sequence. flash_pass.h has the
// form that the forward and both backward kernels share.
namespace ocl::kernels {

// Sequences of different lengths that lie one after another, in tensors with a batch of 1.
struct Sequences {
  // Contiguous int32 of (sequence, 2): its first position, and its length. An empty one is (0, 0).
  View queries;
  View keys;
  int64_t longest_query;
  int64_t longest_key;
};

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
  // Each of these goes with no bias, and not with the other.
  const Scoring* scoring = nullptr;         // never causal
  std::optional<Sequences> sequences = {};  // positions outside them get zeros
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
  // Given: that of the logarithm of each query's sum of exp(logit), as (batch, head, query, 1).
  std::optional<View> log_total = {};
};

// Uses no atomics, so the gradients are the same in every run.
void attend_backward(const Attention& attention, const View& out, const View& statistics,
                     const View& grad_out, const AttentionGradients& gradients);

}  // namespace ocl::kernels
