#pragma once

#include "ir/expressions.h"

namespace ocl::kernels {

// Keys' cubic convolution kernel, whose slope at distance 1 is `a`. Each piece takes a distance:
// `near` from 0 to 1, and `far` from 1 to 2.
struct Cubic {
  double a = -0.75;

  ir::Value near(ir::Value d) const { return ((a + 2) * d - (a + 3)) * d * d + 1; }
  ir::Value far(ir::Value d) const { return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a; }

  // Of the elements at -1, 0, 1 and 2, for a point `t` between the middle two.
  ir::Values weights(ir::Value t) const { return {far(t + 1), near(t), near(1 - t), far(2 - t)}; }
  // Their derivatives by `t`.
  ir::Values slopes(ir::Value t) const {
    const auto of_near = [&](ir::Value d) { return (3 * (a + 2) * d - 2 * (a + 3)) * d; };
    const auto of_far = [&](ir::Value d) { return (3 * a * d - 10 * a) * d + 8 * a; };
    return {of_far(t + 1), of_near(t), -of_near(1 - t), -of_far(2 - t)};
  }
};

}  // namespace ocl::kernels
