#include <bit>

#include "ir/subgroups.h"
#include "kernels/loops/walk.h"
#include "kernels/sorting/runs.h"

// Batcher's bitonic network. Element i of a line is number i / lanes of lane i % lanes, so loads
// are coalesced. Pairs with equal keys go by position, which makes the sort stable.
namespace ocl::kernels::sorting::by_subgroups {
namespace {

using namespace ir;

constexpr int64_t kMostPairsPerLane = 8;

// A pair is its key, then its position.
Value comes_before(const Values& a, const Values& b) {
  return (a[0] < b[0]) | (eq(a[0], b[0]) & (a[1] < b[1]));
}

constexpr auto kBitonicSort = [](Kernel& kernel, const Pairs::Staged& to, Value keys,
                                 const Runs::Staged& runs, Value lines, int width, int lanes) {
  const Value own_line = group_id() * (kernel.group_size / lanes) + local_id() / lanes;
  const Value start = min(own_line, lines - 1) * runs.length;
  const auto slot = [&](size_t n) { return local_id() % lanes + n * lanes; };
  const size_t count = width / lanes;
  Values pairs;
  for (size_t n = 0; n < count; ++n) {
    // Slots past the line's end get the highest key, and so stay last.
    const Value key = load(keys, start + min(slot(n), runs.length - 1));
    pairs.push_back(select(slot(n) < runs.length, key, Number::highest(keys.dtype())));
    pairs.push_back(cast(slot(n), DType::I32));
  }

  const auto exchanged = [&](const Values& before, Value sorted, int distance) {
    const auto pair = [&](size_t n) { return Values{before[2 * n], before[2 * n + 1]}; };
    Values after;
    for (size_t n = 0; n < count; ++n) {
      const Values own = pair(n);
      const Values theirs =
          distance < lanes ? shuffle_xor(own, distance) : pair(n ^ (distance / lanes));
      const Value wants_larger = ne(slot(n) & distance, 0) ^ ne(slot(n) & sorted, 0);
      const Value swaps = comes_before(theirs, own) ^ wants_larger;
      for (const size_t part : {0, 1}) after.push_back(select(swaps, theirs[part], own[part]));
    }
    return after;
  };
  // Written out, the whole network takes some compilers minutes.
  const Range stages = {0, std::countr_zero<unsigned>(width), 1, /*unroll=*/1};
  pairs = loop(stages, pairs, [&](Value stage, Values so_far) {
    const Value sorted = like(stage, 2) << stage;
    for (int distance = width / 2; distance > 0; distance /= 2) {
      so_far = branch(
          sorted > distance, [&] { return exchanged(so_far, sorted, distance); },
          [&] { return so_far; });
    }
    return so_far;
  });

  for (size_t n = 0; n < count; ++n) {
    when((own_line < lines) & (slot(n) < runs.kept), [&] {
      store(to.keys, start + slot(n), pairs[2 * n]);
      store(to.positions, start + slot(n), pairs[2 * n + 1]);
    });
  }
};

}  // namespace

// Shorter lines take one launch anyway.
int64_t run_width(const Runs& runs, const Target& target) {
  const bool suits = runs.length > by_items::kFirstWidth &&
                     runs.length <= kMostPairsPerLane * std::min(target.subgroup_width, 32);
  return suits ? power_of_two_above(runs.length) : 0;
}

void sort_runs(const Runs& runs, const Pairs& to, const View& keys) {
  const int group_size = group_size_for(keys.target());
  const auto width = static_cast<int>(runs.width);
  const int lanes = std::min({keys.target().subgroup_width, width, group_size});
  launch::launcher(runs.device)
      .run("sort_bitonic", {ceil_div(runs.lines, group_size / lanes), group_size},
           launch::with(kBitonicSort, to, keys.buffer(), runs, runs.lines, launch::Constant{width},
                        launch::Constant{lanes}));
}

}  // namespace ocl::kernels::sorting::by_subgroups
