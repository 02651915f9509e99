#include "kernels/sorting/runs.h"

namespace ocl::kernels::sorting::by_heaps {
namespace {

using namespace ir;

// With fewer elements for each that is kept, too many of them enter the heap.
constexpr int64_t kFewestPerKept = 16;

// The pair that comes last is at the top.
struct Heap {
  const Pairs::Staged& pairs;
  Value first;

  Values at(Value place) const {
    return {load(pairs.keys, first + place), load(pairs.positions, first + place)};
  }
  void put(Value place, const Values& pair) const {
    store(pairs.keys, first + place, pair[0]);
    store(pairs.positions, first + place, pair[1]);
  }
  static Value comes_before(const Values& a, const Values& b) {
    return (a[0] < b[0]) | (eq(a[0], b[0]) & (a[1] < b[1]));
  }

  // Replaces what is at `top`, among the first `size` pairs, and lets it sink to its place.
  void sink(const Values& pair, Value top, Value size) const {
    const Value hole = do_while({top}, [&](const Values& state) {
      const Value left = min(2 * state[0] + 1, size - 1);
      const Value right = min(left + 1, size - 1);
      const Value child = select(comes_before(at(left), at(right)), right, left);
      const Values later = at(child);
      const Value sinks = (2 * state[0] + 1 < size) & comes_before(pair, later);
      put(state[0], later);
      return Values{sinks, select(sinks, child, state[0])};
    })[0];
    put(hole, pair);
  }
};

constexpr auto kSortRuns = [](Value line, Value number, const Pairs::Staged& to, Value keys,
                              const Runs::Staged& runs) {
  const Run run = runs.run(line, number);
  const Heap heap = {to, run.first};
  const Value zero = index_constant(0);
  const Value begin = number * runs.width;
  const auto input = [&](Value i) { return Values{load(keys, line + i), cast(i, DType::I32)}; };

  loop({0, run.length, 1, 1}, [&](Value i) { heap.put(i, input(begin + i)); });
  loop({0, run.length, 1, 1}, [&](Value i) {
    const Value place = run.length - 1 - i;
    heap.sink(heap.at(place), place, run.length);
  });
  loop({begin + run.length, min(begin + runs.width, runs.length), 1, 1}, {heap.at(zero)[0]},
       [&](Value i, const Values& last_key) {
         const Values pair = input(i);
         const auto enter = [&] {
           heap.sink(pair, zero, run.length);
           return Values{heap.at(zero)[0]};
         };
         return branch(pair[0] < last_key[0], enter, [&] { return last_key; });
       });
  loop({1, run.length, 1, 1}, [&](Value done) {
    const Value size = run.length - done;
    const Values displaced = heap.at(size);
    heap.put(size, heap.at(zero));
    heap.sink(displaced, zero, size);
  });
};

}  // namespace

int64_t run_width(const Runs& runs, const Target& target) {
  const int64_t narrowest = kFewestPerKept * runs.wanted;
  if (!target.is_cpu() || runs.length < narrowest) return 0;
  return std::max(ceil_div(runs.length, ceil_div(target.compute_units, runs.lines)), narrowest);
}

void sort_runs(const Runs& runs, const Pairs& to, const View& keys) {
  map<Lanes::Heavy>("sort_heaps", kSortRuns,
                    on_device(runs.device, offsets({runs.lines, 1}, {runs.length, 0})),
                    coordinate({ceil_div(runs.length, runs.width)}, 0), to, keys.buffer(), runs);
}

}  // namespace ocl::kernels::sorting::by_heaps
