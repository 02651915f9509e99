#pragma once

#include <optional>

#include "kernels/random/random.h"

namespace ocl::kernels {

// Each pass of attention draws the whole mask again, and Philox would cost more than the products.
// So Philox gives every query two words, and a hash of those and the key decides a weight's fate.
class AttentionDropout {
 public:
  struct Staged {
    Value threshold;
    Value scale;

    // 0 for a dropped weight, and otherwise 1 / (1 - probability).
    Value factor(Value first_word, Value second_word, Value key) const;
  };

  AttentionDropout() = default;
  AttentionDropout(double probability, RandomStream stream, DType dtype);
  // With words that the caller has drawn: contiguous uint32, as QueryWords has them.
  static AttentionDropout with_words(double probability, const View& words, DType dtype);

  bool is_active() const { return is_active_; }
  RandomStream stream() const { return stream_; }
  const std::optional<View>& given_words() const { return given_words_; }
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(threshold_), arguments(scale_)};
  }

 private:
  RandomStream stream_ = {};
  std::optional<View> given_words_;
  bool is_active_ = false;
  Number threshold_;
  Number scale_;
};

// The words of each query, (batch, head, query, 2); none if nothing is dropped.
class QueryWords {
 public:
  // The first three sizes count.
  QueryWords(const AttentionDropout& dropout, int device, const Dims& sizes);

  const std::optional<View>& view() const { return view_; }

 private:
  std::optional<View> view_;
  std::optional<Scratch> memory_;
};

// The factor of every weight, (batch, head, query, key).
void dropout_factors(const View& out, const AttentionDropout& dropout);

}  // namespace ocl::kernels
