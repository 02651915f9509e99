#include "kernels/sorting/runs.h"

namespace ocl::kernels::sorting {

using namespace ir;

Value taken_from_first(Value keys, const Run& a, const Run& b, Value count) {
  const Values bounds = {max(count - b.length, 0), min(count, a.length)};
  const auto halve = [&](const Values& range) {
    const Value middle = range[0] + ((range[1] - range[0]) >> 1);
    const Value is_taken = load(keys, a.first + middle) <= load(keys, b.first + count - 1 - middle);
    const Value low = select(is_taken, middle + 1, range[0]);
    const Value high = select(is_taken, range[1], middle);
    return Values{low < high, low, high};
  };
  return branch(
      bounds[0] < bounds[1], [&] { return do_while(bounds, halve); },
      [&] { return Values(bounds); })[0];
}

namespace by_items {
namespace {

constexpr int64_t kGpuOutputsPerItem = 8;
constexpr int64_t kCpuOutputsPerItem = 1024;

// Each element counts those in its run that come before it.
constexpr auto kSortRuns = [](Value line, Value i, const Pairs::Staged& to, Value keys,
                              Value length, Value kept) {
  const Value own = load(keys, line + i);
  const Value run = i / kFirstWidth;
  const Value rank =
      loop({run * kFirstWidth, min((run + 1) * kFirstWidth, length)}, {index_constant(0)},
           [&](Value j, const Values& count) {
             const Value other = load(keys, line + j);
             return Values{count[0] + to_index((other < own) | (eq(other, own) & (j < i)))};
           })[0];
  when(rank < kept, [&] {
    store(to.keys, line + run * kept + rank, own);
    store(to.positions, line + run * kept + rank, cast(i, DType::I32));
  });
};

// Writes `outputs` elements of a merged pair of runs, from element `first` on.
constexpr auto kMergeRuns = [](Value line, Value pair, Value first, const Pairs::Staged& to,
                               const Pairs::Staged& from, const Runs::Staged& runs, Value outputs) {
  const Run a = runs.run(line, 2 * pair);
  const Run b = runs.run(line, 2 * pair + 1);
  const Value end = min(first + outputs, min(a.length + b.length, runs.merged_kept));
  loop({first, end}, {taken_from_first(from.keys, a, b, min(first, end))},
       [&](Value i, const Values& state) {
         const Value of_a = state[0];
         const Value of_b = i - of_a;
         const Value has_a = of_a < a.length;
         const Value has_b = of_b < b.length;
         const Value key_a = load(from.keys, a.first + select(has_a, of_a, 0));
         const Value key_b = load(from.keys, select(has_b, b.first + of_b, a.first));
         const Value takes_a = has_a & (~has_b | (key_a <= key_b));
         const Value place = line + pair * runs.merged_kept + i;
         store(to.keys, place, select(takes_a, key_a, key_b));
         store(to.positions, place,
               load(from.positions, select(takes_a, a.first + of_a, b.first + of_b)));
         return Values{of_a + to_index(takes_a)};
       });
};

}  // namespace

void sort_runs(const Runs& runs, const Pairs& to, const View& keys) {
  map<Lanes::Scalar>("sort_runs", kSortRuns,
                     on_device(runs.device, offsets({runs.lines, 1}, {runs.length, 0})),
                     coordinate({runs.length}, 0), to, keys.buffer(), runs.length, runs.kept());
}

void merge_runs(const Runs& runs, const Pairs& to, const Pairs& from) {
  const int64_t outputs =
      to.keys.view().target().is_cpu() ? kCpuOutputsPerItem : kGpuOutputsPerItem;
  map<Lanes::Heavy>("sort_merge", kMergeRuns, runs.line_starts(), runs.pair_numbers(),
                    offsets({ceil_div(runs.merged_kept(), outputs)}, {outputs}), to, from, runs,
                    outputs);
}

}  // namespace by_items
}  // namespace ocl::kernels::sorting
