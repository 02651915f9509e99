#include "kernels/packed/run.h"

#include <bit>

#include "ir/statements.h"
#include "kernels/loops/prefetch_distances.h"

namespace ocl::kernels {

using namespace ir;

namespace {

constexpr int kWordBytes = 4;
constexpr int kRunsOfLongBlock = 16;
constexpr int kMantissaBits = 23;
constexpr uint32_t kBitsOf2To23 = 0x4b000000;

Value start_of_block(const WeightFormat& format, Value weight) {
  return (weight >> std::countr_zero<unsigned>(format.block_weights)) * format.block_bytes;
}

Value as_word(Term number) {
  return number.is_value() ? cast(number.value, DType::U32) : constant(DType::U32, number.number);
}

}  // namespace

launch::Buffer PackedWeights::buffer() const {
  launch::Buffer buffer = blocks.buffer();
  buffer.packed_count = buffer.extent / format.block_bytes * format.block_weights;
  return buffer;
}

Number PackedWeights::scale_shift() const {
  return Number(std::countr_zero<uint64_t>(weights_per_scale)).to(DType::I32);
}

PackedWeights::Staged PackedWeights::stage(launch::Arguments& arguments) const {
  const Target& target = blocks.target();
  Staged staged = {arguments(launch::Constant{&format}),
                   arguments(buffer()),
                   {},
                   arguments(!target.is_cpu()),
                   arguments(target.is_cpu() && target.vector_lanes >= kLongestPackedRun)};
  if (arguments(launch::Constant{scales.size()}) > 0) {
    staged.scales.push_back(arguments(scale_shift()));
  }
  for (const View& part : scales) staged.scales.push_back(arguments(part.buffer()));
  if (arguments(target.converts_slowly)) {
    staged.power_of_two = arguments(Number(kBitsOf2To23).to(DType::U32));
  }
  return staged;
}

PackedRun::PackedRun(const PackedWeights::Staged& weights, Value row_start, Value first, int lanes,
                     Known known)
    : weights_(weights),
      row_start_(row_start),
      first_(first),
      block_start_(start_of_block(*weights.format, row_start) +
                   start_of_block(*weights.format, first)),
      lanes_(lanes),
      known_{known.mask | (lanes - 1), known.bits} {}

Scaling PackedRun::scalings_of_block() const {
  PackedRun all = *this;
  all.stands_for_all_runs_ = true;
  return all.scaling();
}

void PackedRun::prefetch_ahead() const {
  constexpr int kLineBytes = 64;
  for (int at = 0; at < weights_.format->block_bytes; at += kLineBytes) {
    prefetch(weights_.memory, block_start_, kWeightsAhead + at);
  }
}

Value PackedRun::weights(const Scaling& scaling) const {
  const WeightFormat& format = *weights_.format;
  const auto scaled = [&](Value levels) {
    if (scaling.minimum) return mul_add(levels, scaling.scale, -*scaling.minimum);
    return levels * scaling.scale;
  };
  if (!weights_.permutes || !format.has_16_levels_at_most()) return scaled(levels());
  Values all;
  for (size_t code = 0; code < kLongestPackedRun; ++code) {
    const auto level = static_cast<float>(static_cast<int>(code) - format.centre);
    all.push_back(constant(DType::F32, format.levels.empty() ? level : format.levels[code]));
  }
  PackedRun looked_up = *this;
  looked_up.code_values_ = scaled(pack(all));
  return looked_up.levels();
}

Value PackedRun::position(int lowest_bit, int count) const {
  const int mask = (1 << count) - 1;
  if (stands_for_all_runs_) {
    Values each;
    for (int run = 0; run < kRunsOfLongBlock; ++run) {
      each.push_back(index_constant(run * kLongestPackedRun >> lowest_bit & mask));
    }
    return pack(each);
  }
  const int unknown = ~known_.mask >> lowest_bit & mask;
  const Value known = index_constant(known_.bits >> lowest_bit & mask);
  return unknown == 0 ? known : (first_ >> lowest_bit & unknown) + known;
}

Value PackedRun::byte(Term at) const { return as_word(load(weights_.memory, block_start_ + at)); }

Value PackedRun::byte_of_run(int at) const {
  if (!stands_for_all_runs_) return byte(at + position(4, 4));
  return as_word(load_run(weights_.memory, block_start_ + at, kRunsOfLongBlock));
}

Value PackedRun::half(int at) const {
  const Value memory = bitcast(weights_.memory, DType::F16);
  const int block_bytes = weights_.format->block_bytes;
  if (!weights_.takes_words) {
    // PoCL converts a lone float16 in software, and four in one instruction.
    const int first = std::min(at & ~7, block_bytes - 8);
    // Without a shift in it, the index grows by a constant in a loop over blocks.
    const int shift = std::countr_zero<unsigned>(weights_.format->block_weights);
    const Value block = (row_start_ >> shift) + (first_ >> shift);
    return lane(widen(load_run(memory, block * (block_bytes / 2) + first / 2, 4)),
                (at - first) / 2);
  }
  if (block_bytes % 16 != 0) return widen(load(memory, (block_start_ + at) >> 1));
  // The block's other scales come in the same load.
  const Value word = lane(words(at & ~15, 4), at % 16 / kWordBytes);
  return widen(bitcast(cast(word >> (at % kWordBytes * 8), DType::U16), DType::F16));
}

// Blocks of 18 or 210 bytes start anywhere in a word, so there each word is cut from two.
Value PackedRun::words(Term at, int count) const {
  const Value memory = bitcast(weights_.memory, DType::U32);
  const Value start = block_start_ + at;
  const int block_bytes = weights_.format->block_bytes;
  if (block_bytes % kWordBytes == 0) {
    const int bytes = count * kWordBytes;
    return load_run(memory, start >> 2, count, block_bytes % bytes == 0);
  }
  const Value lower = load_run(memory, start >> 2, count);
  Values upper;
  for (int i = 1; i < count; ++i) upper.push_back(lane(lower, i));
  upper.push_back(load(memory, (start + (count * kWordBytes - 1)) >> 2));
  // With constant shifts, a GPU needs one instruction for all three.
  if (block_bytes % 2 == 0) return select(ne(start & 2, 0), lower >> 16 | pack(upper) << 16, lower);
  const Value shift = as_word(start & 3) * 8;
  return lower >> shift | pack(upper) << 1 << (31 - shift);
}

Value PackedRun::in_each_field(uint32_t number) const {
  return constant(DType::U32, weights_.takes_words ? number * 0x01010101U : number);
}

Value PackedRun::fields(Term at, Term shift, int bits) const {
  const Value start = position(0, 4) + at;
  const Value bytes = weights_.takes_words
                          ? words(start, lanes_ / kWordBytes)
                          : as_word(load_run(weights_.memory, block_start_ + start, lanes_));
  const Value shifted = bytes >> as_word(shift);
  return code_values_ && bits == 4 ? shifted : shifted & in_each_field((1U << bits) - 1);
}

Value PackedRun::single_bits(int at) const {
  const Value bits = words(at, 1) >> as_word(position(0, 5));
  const Value zero = constant(DType::U32, 0);
  if (!weights_.takes_words) return bits >> ramp(zero, lanes_) & 1;
  // The product has bit i at 8 i.
  const Value fours = bits >> ramp(zero, lanes_ / kWordBytes) * 4 & 15;
  return fours * 0x00204081U & in_each_field(1);
}

Value PackedRun::one_per_lane(Value fields) const {
  if (!weights_.takes_words) return fields;
  Values each;
  for (int i = 0; i < lanes_; ++i) {
    each.push_back(lane(fields, i / kWordBytes) >> (i % kWordBytes * 8) & 255);
  }
  return pack(each);
}

// Most GPUs convert a byte of a word in one instruction, and a CPU only signed numbers. A CPU saves
// even that where there is a centre to subtract: in the mantissa of 2^23, a bit counts 1.
Value PackedRun::to_levels(Value fields) const {
  const Value numbers = one_per_lane(fields);
  if (code_values_ || !weights_.format->levels.empty()) return look_up(numbers);
  if (weights_.power_of_two) return levels_in_mantissas(fields, *weights_.power_of_two);
  const int centre = weights_.format->centre;
  if (!weights_.takes_words && centre != 0) {
    return bitcast(numbers | kBitsOf2To23, DType::F32) - ((1 << kMantissaBits) + centre);
  }
  const Value all = cast(weights_.takes_words ? numbers : bitcast(numbers, DType::I32), DType::F32);
  return centre == 0 ? all : all - centre;
}

// A field stays where it is, in the mantissa of the power of two that makes its lowest bit count 1.
// Taking that power away again is exact. Only those that reach past the mantissa are moved.
Value PackedRun::levels_in_mantissas(Value fields, Value power_of_two) const {
  const WeightFormat& format = *weights_.format;
  const int bits = format.block_bytes < format.block_weights ? 7 : 8;
  Values each;
  for (int i = 0; i < lanes_; ++i) {
    const int place = i % kWordBytes * 8;
    const int lowest = place + bits <= kMantissaBits ? place : place - 16;
    const int mask = ((1 << bits) - 1) << lowest;
    const Value field = lane(fields, i / kWordBytes) >> (place - lowest) & mask;
    const Value biased = bitcast(field | (power_of_two - (lowest << kMantissaBits)), DType::F32);
    each.push_back(biased - ((1 << (kMantissaBits - lowest)) + format.centre));
  }
  return pack(each);
}

Value level_of(const WeightFormat& format, Value codes) {
  Values choices;
  for (const float level : format.levels) choices.push_back(constant(DType::F32, level));
  for (int bit = 1; choices.size() > 1; bit *= 2) {
    const Value is_set = ne(codes & bit, 0);
    Values chosen;
    for (size_t i = 0; i < choices.size(); i += 2) {
      chosen.push_back(select(is_set, choices[i + 1], choices[i]));
    }
    choices = chosen;
  }
  return choices[0];
}

Value PackedRun::look_up(Value codes) const {
  if (code_values_) return permute(*code_values_, codes);
  if (!weights_.level_table) return level_of(*weights_.format, codes);
  return load(*weights_.level_table, to_index(codes));
}

Value PackedRun::levels_of_nibbles() const {
  constexpr int kPerWord = 8;
  Value all = words(position(3, 2) * kWordBytes, std::max(lanes_ / kPerWord, 1));
  all = all >> as_word(position(2, 1) * 16);
  Values repeated;
  Values shifts;
  for (int i = 0; i < lanes_; ++i) {
    repeated.push_back(lane(all, i / kPerWord));
    shifts.push_back(constant(DType::U32, (i % kPerWord ^ 1) * 4));
  }
  const Value codes = pack(repeated) >> pack(shifts);
  return look_up(code_values_ ? codes : codes & 15);
}

Value PackedRun::scale_kept_apart() const {
  const Values& parts = weights_.scales;
  const Value which = (row_start_ + first_) >> to_index(parts[0]);
  if (parts.size() == 2) return load(parts[1], which);
  const Value fraction = load(parts[3], to_index(load(parts[2], which)));
  return fraction * load(parts[1], which >> 8) + load(parts[4], index_constant(0));
}

}  // namespace ocl::kernels
