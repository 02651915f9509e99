#pragma once

#include "kernels/packed/formats.h"
#include "kernels/view.h"

namespace ocl::kernels {

// Neighbours that share a scale in every format.
constexpr int kLongestPackedRun = 16;
constexpr int kPackedAlignment = 16;

// Matrices whose rows are whole blocks.
struct PackedWeights {
  struct Staged {
    const WeightFormat* format;
    Value memory;
    // For a format with scales apart: the logarithm of `weights_per_scale`, and then `scales`.
    Values scales;
    // A GPU takes a run's bytes four at a time. A CPU widens them into the lanes of a vector.
    bool takes_words;
    bool permutes = false;                  // a register holds 16 floats, and can serve as a table
    std::optional<Value> level_table = {};  // in local memory
    // The bits of 2^23, if levels are to become floats without a conversion. It is a parameter,
    // because an instruction that masks and merges has room for only one constant.
    std::optional<Value> power_of_two = {};
  };

  const WeightFormat& format;
  View blocks;  // contiguous, aligned bytes, with the rows in the last but one dimension
  // One vector of float32; or as bitsandbytes nests them, a float32 for each 256 scales, a code for
  // each scale, the codes' values, and an offset.
  std::span<const View> scales = {};
  int64_t weights_per_scale = 1;

  int64_t rows() const { return blocks.sizes[blocks.rank() - 2]; }
  int64_t width() const { return blocks.sizes.back() / format.block_bytes * format.block_weights; }
  launch::Buffer buffer() const;
  Number scale_shift() const;
  Staged stage(launch::Arguments& arguments) const;
};

// What a decoder sees: 4, 8 or 16 neighbouring weights that start at a multiple of their count.
// Byte offsets count from the start of their block.
class PackedRun {
 public:
  // Bits of the first weight's number that are known as the kernel is written. They are zero in
  // `first`. Runs that differ only in these then get the very same loads, which the driver merges.
  struct Known {
    int mask;
    int bits;
  };

  // Its first weight is number `row_start + first`, where `row_start` is that of some block's.
  PackedRun(const PackedWeights::Staged& weights, Value row_start, Value first, int lanes,
            Known known = {});

  // Less the format's centre.
  Value levels() const { return weights_.format->decode_levels(*this); }
  Scaling scaling() const { return weights_.format->decode_scaling(*this); }
  // Of a block of 256, with a lane for each 16 weights.
  Scaling scalings_of_block() const;
  Value weights(const Scaling& scaling) const;
  Value weights() const { return weights(scaling()); }
  // Each column is a stream of its own, and a CPU's prefetcher does not run far enough ahead.
  void prefetch_ahead() const;

  // Some bits of the first weight's position in its block.
  Value position(int lowest_bit, int count) const;

  // These give uint32, and `half` float32.
  Value byte(ir::Term at) const;
  Value byte_of_run(int at) const;  // of 16 bytes, one for each 16 weights
  Value half(int at) const;
  Value words(ir::Term at, int count) const;

  // Fields are small numbers, one for each weight. They may be shifted left and merged with `|`.
  // From the 16 bytes that start `at`:
  Value fields(ir::Term at, ir::Term shift, int bits) const;
  // From the 32 bits that start `at`:
  Value single_bits(int at) const;
  Value in_each_field(uint32_t number) const;
  Value one_per_lane(Value fields) const;
  Value to_levels(Value fields) const;

  // From the halves of bytes in order, the high one first.
  Value levels_of_nibbles() const;
  Value scale_kept_apart() const;

 private:
  Value look_up(Value codes) const;
  Value levels_in_mantissas(Value fields, Value power_of_two) const;

  const PackedWeights::Staged& weights_;
  Value row_start_;
  Value first_;
  Value block_start_;
  int lanes_;
  Known known_;
  bool stands_for_all_runs_ = false;  // of its block, with a lane for each
  std::optional<Value> code_values_;  // a lane for each code, whose high bits are then ignored
};

// Of the format's 16, by selections alone.
Value level_of(const WeightFormat& format, Value codes);

}  // namespace ocl::kernels
