#include "kernels/reduction/group_sum.h"

#include <bit>

#include "support/error.h"

namespace ocl::kernels {

using namespace ir;

// Two rounds rather than a tree: each value gets a team, whose members add a share of it each.
void sum_over_group(const Values& values, int group_size,
                    const std::function<void(Value which, Value sum)>& finish) {
  const auto count = static_cast<int>(values.size());
  require<Unsupported>(count <= group_size, "the device's work-groups are too small");
  const auto team = static_cast<int>(std::bit_floor<unsigned>(group_size / count));
  const int pitch = group_size + team;  // keeps the teams out of each other's memory banks
  const Value terms = allocate_local(values[0].dtype(), int64_t{count} * pitch);
  const Value shares = allocate_local(values[0].dtype(), group_size);
  const auto add = [](Value memory, Value first, int length, int step) {
    Value sum = load(memory, first);
    for (int i = 1; i < length; ++i) sum = sum + load(memory, first + i * step);
    return sum;
  };

  const Value item = local_id();
  for (int i = 0; i < count; ++i) store(terms, item + i * pitch, values[i]);
  barrier();
  when(item < count * team, [&] {
    const Value first = (item >> std::countr_zero<unsigned>(team)) * pitch + (item & (team - 1));
    store(shares, item, add(terms, first, group_size / team, team));
  });
  barrier();
  when(item < count, [&] { finish(item, add(shares, item * team, team, 1)); });
}

}  // namespace ocl::kernels
