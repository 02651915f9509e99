#pragma once

#include <functional>

#include "ir/expressions.h"

namespace ocl::ir {

// Repeats `step` on the state while `goes_on` holds of it. `step` runs at least once, though its
// result may be dropped, and must have no effects.
//
// Whatever has stopped keeps its state: a lane of a vector, and also a work-item. That matters on
// rusticl 22, which goes on computing for one that left a loop before its neighbours, and may take
// those values for the loop's results.
Values iterate(const Values& initial, const std::function<Value(const Values&)>& goes_on,
               const std::function<Values(const Values&)>& step);

}  // namespace ocl::ir
