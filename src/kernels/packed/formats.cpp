// The layouts of GGUF's types are those that the `gguf` package reads, and nf4 and fp4 are those of
// bitsandbytes. Each decoder's comment lists a block's parts in order.
#include "kernels/packed/formats.h"

#include "ir/small_floats.h"
#include "kernels/packed/run.h"
#include "support/error.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Value as_float(Value bits) { return cast(bitcast(bits, DType::I32), DType::F32); }
Value bits_of(Value word, Value lowest, int count) {
  return word >> cast(lowest, DType::U32) & ((1 << count) - 1);
}

// Of 32 weights in 16 bytes, the first 16 are the low halves.
Value halves_of_16(const PackedRun& run, Term at) {
  return run.fields(at, run.position(4, 1) * 4, 4);
}

// Blocks of 32 start with a scale, and some then have their smallest weight.
Scaling one_scale(const PackedRun& run) { return {run.half(0)}; }
Scaling scale_and_smallest(const PackedRun& run) { return {run.half(0), -run.half(2)}; }
// MXFP4's scale is an exponent with a bias of 128.
Scaling one_exponent(const PackedRun& run) {
  const Value exponent = run.byte(0);
  return {bitcast(select(exponent < 2, (exponent + 1) << 21, (exponent - 1) << 23), DType::F32)};
}

// Then come 4 bits for each weight, perhaps after a word of fifth bits; or an int8.
template <int kAt>
Value four_bits(const PackedRun& run) {
  return run.to_levels(halves_of_16(run, kAt));
}
template <int kAt>
Value five_bits(const PackedRun& run) {
  return run.to_levels(halves_of_16(run, kAt + 4) | run.single_bits(kAt) << 4);
}
Value eight_bits(const PackedRun& run) {
  return run.to_levels(run.fields(2 + run.position(4, 1) * 16, 0, 8) ^ run.in_each_field(128));
}

// The K types have 256 weights. Their planes of bits are lines of 32 bytes, and a byte holds the
// same place of several runs of 32.
Value one_bit_plane(const PackedRun& run, int at) {
  return run.fields(at + run.position(4, 1) * 16, run.position(5, 3), 1);
}
Value two_bit_plane(const PackedRun& run, int at) {
  return run.fields(at + run.position(7, 1) * 32 + run.position(4, 1) * 16, run.position(5, 2) * 2,
                    2);
}
Value four_bit_plane(const PackedRun& run, int at) {
  return run.fields(at + run.position(6, 2) * 32 + run.position(4, 1) * 16, run.position(5, 1) * 4,
                    4);
}

// Q2_K: a 4-bit scale and minimum for each 16 weights, 2 bits for each weight, and the units of
// those scales and minimums.
Value q2_k_levels(const PackedRun& run) { return run.to_levels(two_bit_plane(run, 16)); }
Scaling q2_k_scaling(const PackedRun& run) {
  const Value both = run.byte_of_run(0);
  return {run.half(80) * as_float(both & 15), run.half(82) * as_float(both >> 4)};
}

// Q3_K: the weights' third bits, their lower two, a 6-bit scale for each 16, and the scales' unit.
Value q3_k_levels(const PackedRun& run) {
  return run.to_levels(two_bit_plane(run, 32) | one_bit_plane(run, 0) << 2);
}
Scaling q3_k_scaling(const PackedRun& run) {
  const Value low = bits_of(run.byte(96 + run.position(4, 3)), run.position(7, 1) * 4, 4);
  const Value high = bits_of(run.byte(104 + run.position(4, 2)), run.position(6, 2) * 2, 2);
  return {run.half(108) * (as_float(low | high << 4) - 32)};
}

// Q4_K and Q5_K: two units, and in three words a 6-bit scale and minimum for each 32 weights. Those
// of the last 128 weights have their top bits in the spare bits of the first's.
Scaling six_bit_scaling(const PackedRun& run) {
  const Value header = run.words(0, 4);
  const Value place = run.position(5, 2) * 8;
  const auto factor = [&](int which) {
    const Value own = bits_of(lane(header, 1 + which), place, 8);
    const Value late = bits_of(lane(header, 3), place + 4 * which, 4) | (own >> 2 & 48);
    return run.half(2 * which) * as_float(select(eq(run.position(7, 1), 0), own & 63, late));
  };
  return {factor(0), factor(1)};
}
// Then Q5_K's fifth bits, and the lower four.
Value q4_k_levels(const PackedRun& run) { return run.to_levels(four_bit_plane(run, 16)); }
Value q5_k_levels(const PackedRun& run) {
  return run.to_levels(four_bit_plane(run, 48) | one_bit_plane(run, 16) << 4);
}

// Q6_K: the weights' lower 4 bits, their upper two, an int8 scale for each 16, and the scales'
// unit.
Value q6_k_levels(const PackedRun& run) {
  const Value low =
      run.fields(run.position(7, 1) * 64 + run.position(4, 2) * 16, run.position(6, 1) * 4, 4);
  return run.to_levels(low | two_bit_plane(run, 128) << 4);
}
Scaling q6_k_scaling(const PackedRun& run) {
  return {run.half(208) * (as_float(run.byte_of_run(192) ^ 128) - 128)};
}

// IQ4_XS: a unit, the upper 2 and the lower 4 bits of a scale for each 32 weights, and 4 bits for
// each weight.
Value iq4_xs_levels(const PackedRun& run) {
  return run.to_levels(halves_of_16(run, 8 + run.position(5, 3) * 16));
}
Scaling iq4_xs_scaling(const PackedRun& run) {
  const Value header = run.words(0, 2);
  const Value part = run.position(5, 3);
  const Value scale =
      bits_of(lane(header, 1), part * 4, 4) | bits_of(lane(header, 0), 16 + part * 2, 2) << 4;
  return {run.half(0) * (as_float(scale) - 32)};
}

Value nibbles(const PackedRun& run) { return run.levels_of_nibbles(); }
Scaling kept_apart(const PackedRun& run) { return {run.scale_kept_apart()}; }

// Plain float8, which its caller scales.
template <const FloatFormat& kFormat>
Value float8(const PackedRun& run) {
  return from_small_float(run.one_per_lane(run.fields(run.position(4, 1) * 16, 0, 8)), kFormat);
}
Scaling unscaled(const PackedRun& /*run*/) { return {constant(DType::F32, 1)}; }

// clang-format off
constexpr float kIq4[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr float kTwiceE2m1[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
constexpr float kNormalFloat[] = {
    -1, -0.6961928009986877F, -0.5250730514526367F, -0.39491748809814453F, -0.28444138169288635F,
    -0.18477343022823334F, -0.09105003625154495F, 0, 0.07958029955625534F, 0.16093020141124725F,
    0.24611230194568634F, 0.33791524171829224F, 0.44070982933044434F, 0.5626170039176941F,
    0.7229568362236023F, 1};
constexpr float kFp4[] = {
    0, 1.F / 192, 2.F / 3, 1, 1.F / 3, 0.5F, 1.F / 6, 0.25F,
    0, -1.F / 192, -2.F / 3, -1, -1.F / 3, -0.5F, -1.F / 6, -0.25F};

constexpr WeightFormat kWeightFormats[] = {
    {"q4_0",   32,  18,  32, 4, four_bits<2>,  one_scale, 8},
    {"q4_1",   32,  20,  32, 4, four_bits<4>,  scale_and_smallest},
    {"q5_0",   32,  22,  32, 4, five_bits<2>,  one_scale, 16},
    {"q5_1",   32,  24,  32, 4, five_bits<4>,  scale_and_smallest},
    {"q8_0",   32,  34,  32, 4, eight_bits,    one_scale, 128},
    {"q2_k",   256, 84,  16, 5, q2_k_levels,   q2_k_scaling},
    {"q3_k",   256, 110, 16, 5, q3_k_levels,   q3_k_scaling, 4},
    {"q4_k",   256, 144, 32, 5, q4_k_levels,   six_bit_scaling},
    {"q5_k",   256, 176, 32, 5, q5_k_levels,   six_bit_scaling},
    {"q6_k",   256, 210, 16, 6, q6_k_levels,   q6_k_scaling, 32},
    {"iq4_nl", 32,  18,  32, 4, four_bits<2>,  one_scale, 0, kIq4},
    {"iq4_xs", 256, 136, 32, 4, iq4_xs_levels, iq4_xs_scaling, 0, kIq4},
    {"mxfp4",  32,  17,  32, 4, four_bits<1>,  one_exponent, 0, kTwiceE2m1},
    {"nf4",    32,  16,  32, 4, nibbles,       kept_apart, 0, kNormalFloat, true},
    {"fp4",    32,  16,  32, 4, nibbles,       kept_apart, 0, kFp4, true},
    {"e4m3",   32,  32,  32, 4, float8<kFloat8E4m3>, unscaled},
    {"e5m2",   32,  32,  32, 4, float8<kFloat8E5m2>, unscaled},
};
// clang-format on

}  // namespace

std::span<const WeightFormat, kWeightFormatCount> weight_formats() { return kWeightFormats; }

const WeightFormat& weight_format(std::string_view name) {
  const auto* found = std::ranges::find(kWeightFormats, name, &WeightFormat::name);
  if (found != std::end(kWeightFormats)) return *found;
  std::vector<std::string> names;
  for (const WeightFormat& format : kWeightFormats) names.emplace_back(format.name);
  fail("'{}' is not a weight format. Valid formats: {}.", name, join(names));
}

}  // namespace ocl::kernels
