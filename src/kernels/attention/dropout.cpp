#include "kernels/attention/dropout.h"

#include "kernels/loops/map.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {

using namespace ir;

AttentionDropout::AttentionDropout(double probability, RandomStream stream, DType dtype)
    : stream_(stream),
      is_active_(probability > 0),
      threshold_(
          Number(static_cast<uint64_t>(std::min(probability * 0x1p32, 0x1p32 - 1))).to(DType::U32)),
      scale_(Number(probability < 1 ? 1 / (1 - probability) : 0).to(compute_type(dtype))) {}

AttentionDropout AttentionDropout::with_words(double probability, const View& words, DType dtype) {
  AttentionDropout dropout(probability, {}, dtype);
  dropout.given_words_ = words;
  return dropout;
}

// The multipliers are the golden ratio and those of MurmurHash3's finalizer.
Value AttentionDropout::Staged::factor(Value first_word, Value second_word, Value key) const {
  Value hash = first_word + cast(key, DType::U32) * 0x9E3779B9;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6B;
  hash = (hash ^ (hash >> 13) ^ second_word) * 0xC2B2AE35;
  return select(hash >= threshold, scale, 0);
}

QueryWords::QueryWords(const AttentionDropout& dropout, int device, const Dims& sizes)
    : view_(dropout.given_words()) {
  if (view_ || !dropout.is_active()) return;
  const View& words = view_.emplace(
      memory_.emplace(device, DType::U32, Dims{sizes[0], sizes[1], sizes[2], 2}).view());
  random_integers(words.as(DType::I64).with_layout({words.count() / 2}, {1}), dropout.stream(), 0,
                  0);
}

void dropout_factors(const View& out, const AttentionDropout& dropout) {
  const QueryWords memory(dropout, out.device, out.sizes);
  const std::optional<View>& words = memory.view();
  if (!words) return fill(out, 1);
  map(
      "attention_dropout",
      [](Access out, Value first_word, Value second_word, Value key,
         const AttentionDropout::Staged& dropout) {
        out.store(dropout.factor(first_word, second_word, key));
      },
      write(out), read(words->slice(3, 0, 1)), read(words->slice(3, 1, 1)),
      coordinate(out.sizes, 3), dropout);
}

}  // namespace ocl::kernels
