#include "kernels/loops/team.h"

#include "ir/statements.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Members merge in two rounds: this many collect from the rest, and then everyone reads those.
constexpr int kCollectors = 8;

Values merge_lane_range(const Reducer& reducer, const Values& state, int first, int count) {
  if (count > 1) {
    const Values low = merge_lane_range(reducer, state, first, count / 2);
    return reducer.combine(low, merge_lane_range(reducer, state, first + count / 2, count / 2));
  }
  Values scalars;
  for (const Value value : state) scalars.push_back(lane(value, first));
  return scalars;
}

}  // namespace

Values Team::merge(const Reducer& reducer, const Values& own) const {
  if (group_size == 1) return own;
  const int lanes = own[0].lanes();
  Values arrays;
  for (const Value value : own) {
    arrays.push_back(allocate_local(value.dtype(), int64_t{group_size} * lanes));
  }
  const auto place = [&](Term of) { return (local_id() + (of - member) * spacing) * lanes; };
  const auto publish = [&](const Values& state) {
    for (size_t i = 0; i < own.size(); ++i) store_run(arrays[i], place(member), state[i], true);
  };
  const auto read = [&](Term of) {
    Values state;
    for (const Value array : arrays) state.push_back(load_run(array, place(of), lanes, true));
    return state;
  };

  publish(own);
  barrier();
  when(member < min(size - kCollectors, kCollectors), [&] {
    publish(loop({kCollectors, size, kCollectors}, own, [&](Value ahead, const Values& state) {
      return reducer.combine(state, read(member + ahead));
    }));
  });
  barrier();
  return loop({1, min(size, kCollectors)}, read(0),
              [&](Value of, const Values& state) { return reducer.combine(state, read(of)); });
}

Values stretch(Values values, int lanes) {
  for (Value& value : values) value = splat(value, lanes);
  return values;
}

Values merge_lanes(const Reducer& reducer, const Values& state) {
  return merge_lane_range(reducer, state, 0, state[0].lanes());
}

}  // namespace ocl::kernels
