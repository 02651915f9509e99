#include "kernels/loops/team.h"

#include "ir/statements.h"
#include "ir/subgroups.h"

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
  if (subgroup_width == 0) return merge_in_memory(reducer, own, group_size);
  Values state = merge_in_subgroup(reducer, own);
  if (group_size <= subgroup_width) return state;
  // What is left is a team with one member in each subgroup.
  const Value is_whole = spacing >= subgroup_width;
  const Value left = select(is_whole, size, max(size * spacing / subgroup_width, 1));
  const Value number = select(is_whole, member, (local_id() / subgroup_width) & (left - 1));
  const Team rest = {group_size, left, number, max(spacing, subgroup_width)};
  return rest.merge_in_memory(reducer, state, group_size / subgroup_width);
}

Values Team::merge_in_subgroup(const Reducer& reducer, Values state) const {
  const bool commutes = &reducer == &kSum || &reducer == &kMaxOfNumbers;
  for (int mask = 1; mask < std::min(subgroup_width, group_size); mask *= 2) {
    const auto merged = [&] {
      return commutes ? reducer.combine(state, shuffle_xor(state, mask))
                      : combine_with_partner(state, mask, reducer.combine);
    };
    state = branch((spacing <= mask) & (size * spacing > mask), merged, [&] { return state; });
  }
  return state;
}

Values Team::merge_in_memory(const Reducer& reducer, const Values& own, int most_members) const {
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

  const auto merge_all = [&] {
    publish(own);
    barrier();
    if (most_members > kCollectors) {
      when(member < min(size - kCollectors, kCollectors), [&] {
        publish(loop({kCollectors, size, kCollectors}, own, [&](Value ahead, const Values& state) {
          return reducer.combine(state, read(member + ahead));
        }));
      });
      barrier();
    }
    return loop({1, min(size, kCollectors)}, read(0),
                [&](Value of, const Values& state) { return reducer.combine(state, read(of)); });
  };
  // Some CPU drivers miscompile a barrier in a branch, but they have no subgroups either.
  if (most_members == group_size) return merge_all();
  return branch(size > 1, merge_all, [&] { return own; });
}

Values stretch(Values values, int lanes) {
  for (Value& value : values) value = splat(value, lanes);
  return values;
}

Values merge_lanes(const Reducer& reducer, const Values& state) {
  return merge_lane_range(reducer, state, 0, state[0].lanes());
}

}  // namespace ocl::kernels
