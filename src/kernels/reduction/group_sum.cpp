#include "kernels/reduction/group_sum.h"

#include <bit>

#include "ir/subgroups.h"
#include "support/error.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Finish = std::function<void(Value which, Value sum)>;

Value add_strided(Value memory, Value first, int length, int step) {
  Value sum = load(memory, first);
  for (int i = 1; i < length; ++i) sum = sum + load(memory, first + i * step);
  return sum;
}

// In each round a lane hands half of its values to its partner, so n values take about n shuffles.
void sum_by_shuffles(Values values, int group_size, int width, const Finish& finish) {
  const auto count = static_cast<int>(values.size());
  const Value item = local_id();
  for (int mask = 1; mask < width; mask *= 2) {
    const Value is_upper = ne(item & mask, 0);
    Values kept;
    if (values.size() == 1) kept.push_back(values[0] + shuffle_xor(values[0], mask));
    for (size_t i = 0; i + 1 < values.size(); i += 2) {
      const Value theirs = shuffle_xor(select(is_upper, values[i], values[i + 1]), mask);
      kept.push_back(select(is_upper, values[i + 1], values[i]) + theirs);
    }
    values = kept;
  }
  // Now lane l has the sums number l, l + width and so on.
  const int subgroups = group_size / width;
  const Value shares = allocate_local(values[0].dtype(), int64_t{subgroups} * count);
  when(item % width < count, [&] {
    for (size_t i = 0; i < values.size(); ++i) {
      store(shares, item / width * count + item % width + i * width, values[i]);
    }
  });
  barrier();
  when(item < count, [&] { finish(item, add_strided(shares, item, subgroups, count)); });
}

// Two rounds rather than a tree: each value gets a team, whose members add a share of it each.
void sum_in_memory(const Values& values, int group_size, const Finish& finish) {
  const auto count = static_cast<int>(values.size());
  const auto team = static_cast<int>(std::bit_floor<unsigned>(group_size / count));
  const int pitch = group_size + team;  // keeps the teams out of each other's memory banks
  const Value terms = allocate_local(values[0].dtype(), int64_t{count} * pitch);
  const Value shares = allocate_local(values[0].dtype(), group_size);

  const Value item = local_id();
  for (int i = 0; i < count; ++i) store(terms, item + i * pitch, values[i]);
  barrier();
  when(item < count * team, [&] {
    const Value first = (item >> std::countr_zero<unsigned>(team)) * pitch + (item & (team - 1));
    store(shares, item, add_strided(terms, first, group_size / team, team));
  });
  barrier();
  when(item < count, [&] { finish(item, add_strided(shares, item * team, team, 1)); });
}

}  // namespace

void sum_over_group(const Values& values, int group_size, int subgroup_width,
                    const Finish& finish) {
  require<Unsupported>(std::ssize(values) <= group_size, "the device's work-groups are too small");
  if (subgroup_width == 0) return sum_in_memory(values, group_size, finish);
  sum_by_shuffles(values, group_size, std::min(subgroup_width, group_size), finish);
}

}  // namespace ocl::kernels
