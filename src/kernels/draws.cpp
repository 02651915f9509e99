#include "kernels/draws.h"

#include <numbers>

#include "kernels/philox.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// The counter's second word holds, from the top: the draw, the round, and the block's high bits.
constexpr int kDrawShift = 24;
constexpr int kRoundShift = 14;

Value low_word(Value x) { return cast(x, DType::U32); }
Value high_word(Value x) { return low_word(cast(x, DType::U64) >> 32); }

}  // namespace

Draws Draws::in_round(Value round) const {
  Draws draws(index_, seed_, offset_);
  draws.round_ = (round % kRounds + 1) << kRoundShift;
  return draws;
}

// Four neighbouring elements share one Philox block. Vectors start at multiples of their length.
Value Draws::word() {
  const int blocks = std::max(index_.lanes() / 4, 1);
  const Value block = ramp(lane(index_, 0) >> 2, blocks);
  const Value which = high_word(block) | (draws_++ << kDrawShift);
  const auto words = philox(
      {low_word(block), round_ ? which | *round_ : which, low_word(offset_), high_word(offset_)},
      {low_word(seed_), high_word(seed_)});
  if (index_.lanes() == 1) {
    const Value is_odd = ne(index_ & 1, 0);
    return select(ne(index_ & 2, 0), select(is_odd, words[3], words[2]),
                  select(is_odd, words[1], words[0]));
  }
  Values lanes;
  for (int i = 0; i < index_.lanes(); ++i) lanes.push_back(lane(words[i % 4], i / 4));
  return pack(lanes);
}

Value Draws::long_word() {
  const Value high = cast(word(), DType::U64) << 32;
  return high | cast(word(), DType::U64);
}

Value Draws::unit(DType dtype) {
  if (dtype == DType::F64) return cast(long_word() >> 11, dtype) * 0x1p-53;
  return cast(word() >> 8, dtype) * 0x1p-24;
}

Value Draws::open_unit(DType dtype) {
  return max(unit(dtype), dtype == DType::F64 ? 0x1p-54 : 0x1p-25);
}

// Box and Muller's transform.
Value Draws::standard_normal(DType dtype) {
  const Value radius = sqrt(-2 * log(open_unit(dtype)));
  return radius * cos(2 * std::numbers::pi * unit(dtype));
}

}  // namespace ocl::kernels
