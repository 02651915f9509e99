#include "launch/tracing/non_finite.h"

#include <cmath>
#include <cstring>

namespace ocl::launch {
namespace {

using ir::DType;

uint64_t mark_for(DType dtype) {
  switch (part_type(dtype)) {
    case DType::F16: return 0x7d5a;
    case DType::BF16: return 0x7f95;
    case DType::F32: return 0x7f95a5a5;
    default: return 0x7ff5a5a5a5a5a5a5;
  }
}

void set_bits(std::string& bytes, DType dtype, size_t i, uint64_t bits) {
  const size_t size = byte_size(part_type(dtype));
  std::memcpy(&bytes[i * size], &bits, size);
}

void upload(const Dispatch& dispatch, const TracedBuffer& buffer, const std::string& bytes) {
  runtime::device(dispatch.device).queue().upload(buffer.place.address, bytes.data(), bytes.size());
}

bool holds_floats(const TracedBuffer& buffer) {
  return is_inexact(buffer.place.dtype) && !buffer.is_reinterpreted;
}

struct Kinds {
  bool nan = false;
  bool positive = false;
  bool negative = false;

  void record(double number) {
    nan |= std::isnan(number);
    positive |= number == HUGE_VAL;
    negative |= number == -HUGE_VAL;
  }
};

}  // namespace

NonFiniteWatch::NonFiniteWatch(Dispatch& dispatch)
    : dispatch_(dispatch), marked_(dispatch.buffers.size()) {
  for (size_t b = 0; b < marked_.size(); ++b) {
    const TracedBuffer& buffer = dispatch.buffers[b];
    const bool is_alone = std::ranges::none_of(dispatch.buffers, [&](const auto& other) {
      return &other != &buffer && other.overlaps(buffer);
    });
    if (buffer.is_read || !is_alone || !holds_floats(buffer)) continue;
    const Numbers old(buffer.place.dtype, buffer.before);
    for (size_t i = 0; i < old.size(); ++i) {
      if (std::isfinite(old[i])) continue;
      if (marked_[b].empty()) marked_[b] = buffer.before;
      set_bits(marked_[b], buffer.place.dtype, i, mark_for(buffer.place.dtype));
    }
    upload(dispatch, buffer, marked_[b]);
  }
}

std::optional<std::string> NonFiniteWatch::finish(const StagedKernel& staged) {
  Kinds given;
  Kinds made;
  for (size_t b = 0; b < marked_.size(); ++b) {
    TracedBuffer& buffer = dispatch_.buffers[b];
    if (!holds_floats(buffer)) continue;
    const DType dtype = buffer.place.dtype;
    const Numbers before(dtype, buffer.before);
    if (!buffer.is_written) {
      for (size_t i = 0; i < before.size(); ++i) given.record(before[i]);
      continue;
    }
    const Numbers after(dtype, buffer.after);
    const bool is_marked = !marked_[b].empty();
    for (size_t i = 0; i < after.size(); ++i) {
      if (is_marked && after.bits(i) == mark_for(dtype)) {
        set_bits(buffer.after, dtype, i, before.bits(i));
      } else if (is_marked || (after.bits(i) != before.bits(i) && !std::isnan(before[i]))) {
        made.record(after[i]);
      }
    }
    if (is_marked) upload(dispatch_, buffer, buffer.after);
  }

  if (given.nan) return std::nullopt;
  if (made.nan) return "a NaN";
  if (given.positive || given.negative) return std::nullopt;
  const bool is_unexpected = (made.positive && !stores_on_purpose(staged, HUGE_VAL)) ||
                             (made.negative && !stores_on_purpose(staged, -HUGE_VAL));
  return is_unexpected ? std::optional("an infinity") : std::nullopt;
}

}  // namespace ocl::launch
