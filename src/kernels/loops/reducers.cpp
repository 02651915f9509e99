#include "kernels/loops/reducers.h"

#include <limits>

#include "ir/c_math.h"
#include "ir/math.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Number zero(size_t /*position*/, DType /*dtype*/) { return 0; }
Number one(size_t /*position*/, DType /*dtype*/) { return 1; }
Number lowest(size_t /*position*/, DType dtype) { return Number::lowest(dtype); }
Number highest(size_t /*position*/, DType dtype) { return Number::highest(dtype); }

Value exclusive_or(Value a, Value b) { return a ^ b; }

Value larger_number(Value a, Value b) { return max(a, b); }

template <Value (*kMerge)(Value, Value)>
Values each_pair(const Values& a, const Values& b) {
  Values merged;
  for (size_t i = 0; i < a.size(); ++i) merged.push_back(kMerge(a[i], b[i]));
  return merged;
}

template <bool kLargest>
Values keep_better(const Values& a, const Values& b) {
  const Value a_nan = math::is_nan(a[0]);
  const Value b_nan = math::is_nan(b[0]);
  const Value tie = eq(a[0], b[0]) | (a_nan & b_nan);
  const Value better = (kLargest ? a[0] > b[0] : a[0] < b[0]) | (a_nan & ~b_nan);
  const Value keep_a = better | (tie & (a[1] < b[1]));
  return {select(keep_a, a[0], b[0]), select(keep_a, a[1], b[1])};
}

// Chan, Golub and LeVeque's pairwise update. The grouping keeps an empty side from making inf * 0.
Values merge_moments(const Values& a, const Values& b) {
  const Value count = a[0] + b[0];
  const Value delta = b[1] - a[1];
  // Some drivers need a long correction for a quotient, and only the share of 1 must be exact.
  const Value shift = math::scaled(delta, select(eq(a[0], 0), 1, b[0] * (1 / max(count, 1))));
  return {count, a[1] + shift, a[2] + b[2] + math::dot(math::scaled(delta, a[0]), shift)};
}

}  // namespace

Values Reducer::empty_state(const Types& types) const {
  Values state;
  for (size_t i = 0; i < types.size(); ++i) {
    state.push_back(splat(constant(types[i].dtype, identity(i, types[i].dtype)), types[i].lanes));
  }
  return state;
}

const Reducer kSum = {zero, each_pair<math::add>};
const Reducer kProduct = {one, each_pair<math::multiply>};
const Reducer kMax = {lowest, each_pair<math::maximum>};
const Reducer kMaxOfNumbers = {lowest, each_pair<larger_number>};
const Reducer kMin = {highest, each_pair<math::minimum>};
const Reducer kLogSumExp = {lowest, each_pair<math::log_add_exp>};
const Reducer kExclusiveOr = {zero, each_pair<exclusive_or>};
const Reducer kArgMax = {[](size_t position, DType dtype) {
                           return (position == 0 ? lowest : highest)(position, dtype);
                         },
                         keep_better<true>};
const Reducer kArgMin = {highest, keep_better<false>};
const Reducer kMoments = {zero, merge_moments};

Values moments_of(Value x) { return {like(real_part(x), 1), x, like(real_part(x), 0)}; }

Value squared_deviations(const Values& moments) {
  return select(math::is_finite(moments[1]), moments[2], std::numeric_limits<double>::quiet_NaN());
}

}  // namespace ocl::kernels
