#include "kernels/loops/subgroup_width.h"
#include "kernels/reduction/group_scan.h"
#include "kernels/reduction/scan.h"
#include "kernels/sorting/runs.h"

// A radix sort, from the lowest byte up. A pass counts each block's digits, scans the counts, and
// has each block sort itself by that digit and send its pairs to their places. No group waits for
// another, since OpenCL does not promise that it would ever run.
namespace ocl::kernels::sorting::by_digits {
namespace {

using namespace ir;

constexpr int kDigitBits = 8;
constexpr int kDigits = 1 << kDigitBits;
constexpr int kGroup = kDigits;
// A work-item counts its own pairs in 4 bits for each value of half a digit.
constexpr int kPairsPerItem = 15;
constexpr int kNibbleBits = 4;
constexpr int kCounterWords = 8;  // of two 16-bit counters: nibble n, and above it n + 8
constexpr int kBlockLength = kGroup * kPairsPerItem;
// Work-items that count the same digit wait for each other less.
constexpr int kHistogramCopies = 8;
constexpr int kSlotBits = 16;

Value striped(int i) { return local_id() + i * kGroup; }

// A group's block of a line, and the digit of this pass.
struct Pass {
  struct Staged {
    Value length;
    Value shift;
    Value line;
    Value block;
    Value blocks;

    Value first() const { return block * kBlockLength; }
    Value count() const { return min(length - first(), kBlockLength); }
    Value read(Value buffer, Value slot) const {
      return load(buffer, line * length + first() + min(slot, count() - 1));
    }
    Value digit(Value key) const {
      return cast(key >> cast_like(shift, key) & (kDigits - 1), DType::I32);
    }
    // Of this work-item's digit, among the line's counts.
    Value counter() const { return local_id() * blocks + block; }
    Value line_of_counts() const { return line * kDigits * blocks; }
  };

  int64_t blocks() const { return ceil_div(length, kBlockLength); }
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(length), arguments(shift), {}, {}, arguments(blocks())};
  }

  int64_t length;
  int64_t shift;
};

Pass::Staged of_this_group(Pass::Staged pass) {
  pass.line = group_id() / pass.blocks;
  pass.block = group_id() % pass.blocks;
  return pass;
}

constexpr auto kCountDigits = [](Kernel& /*kernel*/, Value counts, Value keys,
                                 const Pass::Staged& any) {
  const Pass::Staged pass = of_this_group(any);
  const Value histogram = allocate_local(DType::I32, int64_t{kHistogramCopies} * (kDigits + 1));
  const auto slot = [](Term copy, Value digit) {
    return copy * index_constant(kDigits + 1) + digit;
  };
  const Value zero = constant(DType::I32, 0);
  Values own;
  for (int i = 0; i < kPairsPerItem; ++i) own.push_back(pass.read(keys, striped(i)));
  for (int i = 0; i < kHistogramCopies; ++i) store(histogram, slot(i, local_id()), zero);
  barrier();
  for (int i = 0; i < kPairsPerItem; ++i) {
    when(striped(i) < pass.count(), [&] {
      atomic_add(histogram, slot(local_id() % kHistogramCopies, to_index(pass.digit(own[i]))),
                 zero + 1);
    });
  }
  barrier();
  Value total = zero;
  for (int i = 0; i < kHistogramCopies; ++i) total = total + load(histogram, slot(i, local_id()));
  store(counts, pass.line_of_counts() + pass.counter(), total);
};

// A block in local memory, as entries that hold a digit above the slot that it came from.
class DigitBlock {
 public:
  explicit DigitBlock(int subgroup_width)
      : slots_(allocate_local(DType::U32, kBlockLength)),
        counters_(allocate_local(DType::U32, kTotalSlot + 1)),
        scan_(kGroup, subgroup_width, kSum, DType::U32) {}

  const GroupScan& scan() const { return scan_; }
  Value at(Value slot) const { return load(slots_, slot); }
  void fill(const Values& values) const {
    for (int i = 0; i < kPairsPerItem; ++i) store(slots_, striped(i), values[i]);
    barrier();
  }

  // Stably, by the four bits from `shift` up.
  void sort_by_nibble(Value shift) const {
    Values entries;
    Values ranks;  // among the work-item's own with that nibble
    Value counts = constant(DType::U64, 0);
    const auto nibble = [&](Value entry) { return entry >> shift & 15; };
    const auto count_at = [&](Term bit) { return cast(counts >> bit, DType::U32) & 15; };
    for (int i = 0; i < kPairsPerItem; ++i) {
      entries.push_back(at(local_id() * kPairsPerItem + i));
      const Value bit = cast(nibble(entries[i]) * kNibbleBits, DType::U64);
      ranks.push_back(count_at(bit));
      counts = counts + (like(counts, 1) << bit);
    }
    for (int word = 0; word < kCounterWords; ++word) {
      store(counters_, padded(striped(word)),
            count_at(word * kNibbleBits) | count_at((word + kCounterWords) * kNibbleBits) << 16);
    }
    scan_counters();

    const Value lower_half = load(counters_, index_constant(kTotalSlot)) & 0xFFFF;
    for (int i = 0; i < kPairsPerItem; ++i) {
      const Value own = nibble(entries[i]);
      const Value word = load(counters_, padded(to_index(own & 7) * kGroup + local_id()));
      const Value first = select(own < kCounterWords, word & 0xFFFF, (word >> 16) + lower_half);
      store(slots_, to_index(first + ranks[i]), entries[i]);
    }
    barrier();
  }

 private:
  static constexpr int kBankBits = 5;
  static constexpr int kTotalSlot = kCounterWords * (kGroup + (kGroup >> kBankBits));

  // Keeps both rows and columns out of each other's memory banks.
  static Value padded(Value counter) { return counter + (counter >> kBankBits); }

  void scan_counters() const {
    const auto own = [](int i) { return padded(local_id() * kCounterWords) + i; };
    barrier();
    Values before = {scan_.identity()};
    for (int i = 0; i < kCounterWords; ++i) before.push_back(before[i] + load(counters_, own(i)));
    const Value others = scan_.total_before(before.back());
    for (int i = 0; i < kCounterWords; ++i) store(counters_, own(i), others + before[i]);
    when(eq(local_id(), kGroup - 1),
         [&] { store(counters_, index_constant(kTotalSlot), others + before.back()); });
    barrier();
  }

  Value slots_;
  Value counters_;
  GroupScan scan_;
};

// `ends` are the scanned counts.
constexpr auto kMovePairs = [](Kernel& /*kernel*/, const Pairs::Staged& to,
                               const Pairs::Staged& from, Value ends, const Pass::Staged& any,
                               bool is_first, int subgroup_width) {
  const Pass::Staged pass = of_this_group(any);
  const DigitBlock block(subgroup_width);
  // From a sorted slot of each digit to its place in the line.
  const Value shifts = allocate_local(DType::U32, kDigits);
  const auto end_of = [&](Value i) { return as_unsigned(load(ends, pass.line_of_counts() + i)); };
  const Value begin = select(pass.counter() > 0, end_of(max(pass.counter() - 1, 0)), 0);
  const Value count = end_of(pass.counter()) - begin;

  Values keys;
  Values entries;
  for (int i = 0; i < kPairsPerItem; ++i) {
    keys.push_back(pass.read(from.keys, striped(i)));
    // Slots past the line's end get the highest digit, and so stay last.
    const Value digit = select(striped(i) < pass.count(), pass.digit(keys[i]), kDigits - 1);
    entries.push_back(as_unsigned(digit) << kSlotBits | cast(striped(i), DType::U32));
  }
  store(shifts, local_id(), begin - block.scan().total_before(count));
  block.fill(entries);
  loop({index_constant(kSlotBits), kSlotBits + kDigitBits, kNibbleBits, /*unroll=*/1},
       [&](Value shift) { block.sort_by_nibble(cast(shift, DType::U32)); });

  Values positions;
  for (int i = 0; i < kPairsPerItem; ++i) {
    entries[i] = block.at(striped(i));
    positions.push_back(is_first ? cast(pass.first() + striped(i), DType::U32)
                                 : as_unsigned(pass.read(from.positions, striped(i))));
  }
  const auto send = [&](Value buffer, const Values& values) {
    barrier();
    block.fill(values);
    for (int i = 0; i < kPairsPerItem; ++i) {
      const Value place =
          load(shifts, to_index(entries[i] >> kSlotBits)) + cast(striped(i), DType::U32);
      const Value value = block.at(to_index(entries[i] & ((1 << kSlotBits) - 1)));
      when(striped(i) < pass.count(),
           [&] { store(buffer, pass.line * pass.length + to_index(place), value); });
    }
  };
  send(to.keys, keys);
  send(bitcast(to.positions, DType::U32), positions);
};

}  // namespace

bool suits(const Runs& runs, const Target& target, int key_bytes) {
  const int64_t block = by_groups::block_length(target, DType::U32);
  if (block == 0 || target.max_group_size < kGroup || key_bytes > 4) return false;
  // A pass takes as long as two rounds of merging, and more launches.
  return 2 * runs.wanted > runs.length && runs.length > block << (2 * key_bytes + 1);
}

const Pairs& sort(const Runs& runs, const Pairs& keyed, const Pairs& spare, int key_bytes) {
  launch::Launcher& launcher = launch::launcher(runs.device);
  const Pairs* from = &keyed;
  const Pairs* to = &spare;
  for (Pass pass = {runs.length, 0}; pass.shift < int64_t{8} * key_bytes;
       pass.shift += kDigitBits) {
    const Scratch counts(runs.device, DType::I32, {runs.lines, kDigits * pass.blocks()});
    const launch::Grid grid = {runs.lines * pass.blocks(), kGroup,
                               runs.lines * runs.length * launch::kWorkPerElement};
    launcher.run(
        "sort_count_digits", grid,
        launch::with(kCountDigits, counts.view().buffer(), from->keys.view().buffer(), pass));
    scan("sort_scan_digits", kSum, counts.view(), counts.view(), 1);
    launcher.run("sort_move_pairs", grid,
                 launch::with(kMovePairs, *to, *from, counts.view().buffer(), pass, pass.shift == 0,
                              launch::Constant{tested_subgroup_width(runs.device)}));
    std::swap(from, to);
  }
  return *from;
}

}  // namespace ocl::kernels::sorting::by_digits
