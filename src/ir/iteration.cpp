#include "ir/iteration.h"

#include <algorithm>

#include "ir/statements.h"

namespace ocl::ir {

Values iterate(const Values& initial, const std::function<Value(const Values&)>& goes_on,
               const std::function<Values(const Values&)>& step) {
  int lanes = 1;
  for (const Value value : initial) lanes = std::max(lanes, value.lanes());
  Values widened;
  for (const Value value : initial) widened.push_back(splat(value, lanes));
  return do_while(widened, [&](const Values& state) {
    const Value is_active = goes_on(state);
    Values next = step(state);
    for (size_t i = 0; i < state.size(); ++i) next[i] = select(is_active, next[i], state[i]);
    next.insert(0, any_lane(goes_on(next)));
    return next;
  });
}

}  // namespace ocl::ir
