#include "kernels/reduction/group_scan.h"

#include "ir/statements.h"
#include "ir/subgroups.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kTeam = GroupScan::kSmallestGroup;  // the work-items whose totals one of them scans

}  // namespace

GroupScan::GroupScan(int group_size, int subgroup_width, const Reducer& reducer, DType dtype)
    : group_size_(group_size),
      subgroup_width_(std::min(subgroup_width, group_size)),
      reducer_(reducer),
      identity_(reducer.empty_state({{dtype}})[0]),
      totals_(allocate_local(dtype, group_size + group_size / kTeam)) {}

Value GroupScan::total_before(Value own) const {
  return subgroup_width_ > 0 ? scan_by_shuffles(own) : scan_in_memory(own);
}

// In each round, two neighbouring ranges of lanes exchange their totals.
Value GroupScan::scan_by_shuffles(Value total) const {
  Value before = identity_;
  for (int mask = 1; mask < subgroup_width_; mask *= 2) {
    const Value theirs = shuffle_xor(total, mask);
    const Value is_upper = ne(local_id() & mask, 0);
    before = select(is_upper, combine(theirs, before), before);
    total = combine(select(is_upper, theirs, total), select(is_upper, total, theirs));
  }
  const Value subgroup = local_id() / subgroup_width_;
  when(eq(local_id() % subgroup_width_, 0), [&] { store(totals_, subgroup, total); });
  barrier();
  const Value earlier = loop({0, subgroup}, {identity_}, [&](Value i, const Values& so_far) {
    return Values{combine(so_far[0], load(totals_, i))};
  })[0];
  return combine(earlier, before);
}

Value GroupScan::scan_in_memory(Value own) const {
  const auto slot = [](Value team, Term member) { return team * (kTeam + 1) + member; };
  const Value team = local_id() / kTeam;
  store(totals_, slot(team, local_id() % kTeam + 1), own);
  barrier();
  when(local_id() < group_size_ / kTeam, [&] {
    Value so_far = identity_;
    for (int i = 0; i <= kTeam; ++i) {
      if (i > 0) so_far = combine(so_far, load(totals_, slot(local_id(), i)));
      store(totals_, slot(local_id(), i), so_far);
    }
  });
  barrier();
  const Value teams = loop({0, team}, {identity_}, [&](Value i, const Values& so_far) {
    return Values{combine(so_far[0], load(totals_, slot(i, kTeam)))};
  })[0];
  return combine(teams, load(totals_, slot(team, local_id() % kTeam)));
}

}  // namespace ocl::kernels
