#include <bit>

#include "kernels/loops/walk.h"
#include "kernels/sorting/runs.h"

namespace ocl::kernels::sorting::by_groups {
namespace {

using namespace ir;

constexpr int64_t kLocalMemory = 32 << 10;

// Odd, so that neighbouring work-items start in different memory banks.
int pairs_per_item(DType key_type) { return byte_size(key_type) == 8 ? 7 : 11; }

// A work-item's share of a block.
struct Share {
  Values keys;
  Values positions;
};

class Block {
 public:
  Block(int group_size, DType key_type)
      : group_size_(group_size),
        per_item_(pairs_per_item(key_type)),
        // A merger looks one key past its runs.
        keys_(allocate_local(key_type, length() + 1)),
        positions_(allocate_local(DType::I32, length())) {}

  int per_item() const { return per_item_; }
  int64_t length() const { return int64_t{group_size_} * per_item_; }
  Value own_first() const { return local_id() * per_item_; }
  Value key(Value slot) const { return load(keys_, slot); }

  // Neighbouring work-items take neighbouring slots, and have all their loads in flight at once.
  void fill(const std::function<Values(Value slot)>& pair_for) const {
    std::vector<Values> pairs(per_item_);
    for (int i = 0; i < per_item_; ++i) pairs[i] = pair_for(spread(i));
    for (int i = 0; i < per_item_; ++i) put(spread(i), pairs[i][0], pairs[i][1]);
    barrier();
  }

  void drain(const Pairs::Staged& to, Value first, Value count) const {
    for (int i = 0; i < per_item_; ++i) {
      when(spread(i) < count, [&] {
        store(to.keys, first + spread(i), key(spread(i)));
        store(to.positions, first + spread(i), load(positions_, spread(i)));
      });
    }
  }

  Share own_share() const {
    Share share;
    for (int i = 0; i < per_item_; ++i) {
      share.keys.push_back(key(own_first() + i));
      share.positions.push_back(load(positions_, own_first() + i));
    }
    return share;
  }

  // Waits until all have read the block, then replaces the work-item's share of it.
  void replace(const Share& share) const {
    barrier();
    for (int i = 0; i < per_item_; ++i) put(own_first() + i, share.keys[i], share.positions[i]);
    barrier();
  }

  // The merger of two runs, from its element `skipped` on. Past their end it has anything.
  Share merge(const Run& a, const Run& b, Value skipped) const {
    const Value of_a = taken_from_first(keys_, a, b, skipped);
    Value at_a = a.first + of_a;
    Value at_b = b.first + skipped - of_a;
    Value key_a = key(at_a);
    Value key_b = key(at_b);
    Share share;
    for (int i = 0; i < per_item_; ++i) {
      const Value takes_a =
          (at_b >= b.first + b.length) | ((at_a < a.first + a.length) & (key_a <= key_b));
      const Value slot = min(select(takes_a, at_a, at_b), length() - 1);
      share.keys.push_back(select(takes_a, key_a, key_b));
      share.positions.push_back(load(positions_, slot));
      const Value next = key(slot + 1);
      at_a = select(takes_a, slot + 1, at_a);
      at_b = select(takes_a, at_b, slot + 1);
      key_a = select(takes_a, next, key_a);
      key_b = select(takes_a, key_b, next);
    }
    return share;
  }

 private:
  Value spread(int i) const { return local_id() + i * group_size_; }
  void put(Value slot, Value key, Value position) const {
    store(keys_, slot, key);
    store(positions_, slot, position);
  }

  int group_size_;
  int per_item_;
  Value keys_;
  Value positions_;
};

// Swaps only neighbours, so equal keys keep their order.
Share sort_in_registers(Share share) {
  for (size_t round = 0; round < share.keys.size(); ++round) {
    for (size_t i = round % 2; i + 1 < share.keys.size(); i += 2) {
      const Value swaps = share.keys[i + 1] < share.keys[i];
      for (Values* list : {&share.keys, &share.positions}) {
        const Value left = (*list)[i];
        const Value right = (*list)[i + 1];
        (*list)[i] = select(swaps, right, left);
        (*list)[i + 1] = select(swaps, left, right);
      }
    }
  }
  return share;
}

// Slots past the line's end get the highest key, and so stay last.
constexpr auto kSortRuns = [](Kernel& kernel, const Pairs::Staged& to, Value keys,
                              const Runs::Staged& runs, const Divisor& runs_per_line) {
  const Block block(kernel.group_size, keys.dtype());
  const QuotientRemainder place = divmod(group_id(), runs_per_line);
  const Value line = place.quotient * runs.length;
  block.fill([&](Value slot) {
    const Value i = place.remainder * block.length() + slot;
    const Value key = load(keys, line + min(i, runs.length - 1));
    return Values{select(i < runs.length, key, Number::highest(keys.dtype())), cast(i, DType::I32)};
  });
  block.replace(sort_in_registers(block.own_share()));

  const int rounds = std::countr_zero<unsigned>(kernel.group_size);
  loop({index_constant(0), rounds, 1, /*unroll=*/1}, [&](Value round) {
    const Value width = index_constant(block.per_item()) << round;
    const Value first = (local_id() >> (round + 1)) * 2 * width;
    const Value skipped = block.own_first() - first;
    const Value length = min(width, runs.kept);
    // Work-items past what is kept skip their search, and all read the same slots.
    block.replace(block.merge({first, length}, {first + width, length}, min(skipped, 2 * length)));
  });
  const Run run = runs.run(line, place.remainder);
  block.drain(to, run.first, run.length);
};

struct Merger {
  Merger(const Runs::Staged& runs, Value line, Value pair)
      : a(runs.run(line, 2 * pair)),
        b(runs.run(line, 2 * pair + 1)),
        length(min(a.length + b.length, runs.merged_kept)) {}

  Run a;
  Run b;
  Value length;
};

constexpr auto kFindCuts = [](Access cut, Value line, Value pair, Value first, Value keys,
                              const Runs::Staged& runs) {
  const Merger merger(runs, line, pair);
  cut.store(taken_from_first(keys, merger.a, merger.b, min(first, merger.length)));
};

constexpr auto kMergeRuns = [](Kernel& kernel, const Pairs::Staged& to, const Pairs::Staged& from,
                               const Runs::Staged& runs, Value cuts, const Divisor& pieces,
                               const Divisor& pairs) {
  const Block block(kernel.group_size, from.keys.dtype());
  const QuotientRemainder piece = divmod(group_id(), pieces);
  const QuotientRemainder pair = divmod(piece.quotient, pairs);
  const Value line = pair.quotient * runs.length;
  const Merger merger(runs, line, pair.remainder);
  const Value first = min(piece.remainder * block.length(), merger.length);
  const Value count = min(merger.length - first, block.length());
  const Value cut = group_id() + piece.quotient;
  const Value before_a = to_index(load(cuts, cut));
  const Value of_a = to_index(load(cuts, cut + 1)) - before_a;

  block.fill([&](Value slot) {
    const Value in_b = merger.b.first + first - before_a + slot - of_a;
    const Value i =
        select(slot < of_a, merger.a.first + before_a + slot, select(slot < count, in_b, line));
    return Values{load(from.keys, i), load(from.positions, i)};
  });
  block.replace(
      block.merge({index_constant(0), of_a}, {of_a, count - of_a}, min(block.own_first(), count)));
  block.drain(to, line + pair.remainder * runs.merged_kept + first, count);
};

}  // namespace

int64_t block_length(const Target& target, DType key_type) {
  if (target.is_cpu() || target.local_memory_bytes < kLocalMemory) return 0;
  return int64_t{group_size_for(target)} * pairs_per_item(key_type);
}

void sort_runs(const Runs& runs, const Pairs& to, const View& keys) {
  const int64_t per_line = ceil_div(runs.length, runs.width);
  launch::launcher(runs.device)
      .run("sort_blocks", {runs.lines * per_line, group_size_for(keys.target())},
           launch::with(kSortRuns, to, keys.buffer(), runs, launch::Divisor{per_line}));
}

void merge_runs(const Runs& runs, const Pairs& to, const Pairs& from) {
  const View& keys = from.keys.view();
  const int64_t block = block_length(keys.target(), keys.dtype);
  const int64_t pieces = ceil_div(runs.merged_kept(), block);
  const Scratch cuts(runs.device, DType::I32, {runs.lines, runs.pairs(), pieces + 1});
  map<Lanes::Heavy>("sort_cuts", kFindCuts, write(cuts.view()), runs.line_starts(),
                    runs.pair_numbers(), offsets({pieces + 1}, {block}), keys.buffer(), runs);
  launch::launcher(runs.device)
      .run("sort_merge_blocks", {runs.lines * runs.pairs() * pieces, group_size_for(keys.target())},
           launch::with(kMergeRuns, to, from, runs, cuts.view().buffer(), launch::Divisor{pieces},
                        launch::Divisor{runs.pairs()}));
}

}  // namespace ocl::kernels::sorting::by_groups
