#include "kernels/random/draws.h"

#include <numbers>

#include "kernels/random/philox.h"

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

Draws Draws::anywhere(Value index, Value seed, Value offset) {
  Draws draws(index, seed, offset);
  draws.is_run_ = false;
  return draws;
}

// Four neighbouring elements share one Philox block.
std::array<Value, 4> Draws::block_at(Value block) const {
  const Value which = high_word(block) | (draws_ << kDrawShift);
  return philox(
      {low_word(block), round_ ? which | *round_ : which, low_word(offset_), high_word(offset_)},
      {low_word(seed_), high_word(seed_)});
}

Value Draws::word_of_run() const {
  const auto words = block_at(ramp(lane(index_, 0) >> 2, std::max(index_.lanes() / 4, 1)));
  Values lanes;
  for (int i = 0; i < index_.lanes(); ++i) lanes.push_back(lane(words[i % 4], i / 4));
  return pack(lanes);
}

Value Draws::word_of_each() const {
  const auto words = block_at(index_ >> 2);
  const Value is_odd = ne(index_ & 1, 0);
  return select(ne(index_ & 2, 0), select(is_odd, words[3], words[2]),
                select(is_odd, words[1], words[0]));
}

Value Draws::word() {
  Value drawn;
  // A masked load gives each lane a seed of its own.
  if (index_.lanes() < 4 || seed_.lanes() > 1) {
    drawn = word_of_each();
  } else if (is_run_) {
    drawn = word_of_run();
  } else {
    drawn = branch(
        all_lanes(eq(index_, ramp(lane(index_, 0) & ~3, index_.lanes()))),
        [&] { return Values{word_of_run()}; }, [&] { return Values{word_of_each()}; })[0];
  }
  ++draws_;
  return drawn;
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
