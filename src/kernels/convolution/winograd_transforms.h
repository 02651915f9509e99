#pragma once

#include <functional>
#include <vector>

#include "kernels/view.h"

// The transforms of F(2 x 2, 3 x 3), written out.
namespace ocl::kernels::winograd {

// One direction of each transform.
inline Values spread_inputs(const Values& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
}
inline Values spread_taps(const Values& g) {
  return {g[0], (g[0] + g[2] + g[1]) * 0.5, (g[0] + g[2] - g[1]) * 0.5, g[2]};
}
inline Values gather_outputs(const Values& m) { return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]}; }
// The weight's gradient takes the last two backwards.
inline Values spread_outputs(const Values& y) { return {y[0], y[0] + y[1], y[0] - y[1], y[1]}; }
inline Values gather_taps(const Values& m) {
  const Value middle = (m[1] + m[2]) * 0.5;
  return {m[0] + middle, (m[1] - m[2]) * 0.5, middle + m[3]};
}

// Transforms a square of elements in both directions. The result is in row-major order.
inline Values transform(Values (*line)(const Values&), int side,
                        const std::function<Value(int, int)>& element) {
  std::vector<Values> rows(side);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) rows[y].push_back(element(y, x));
  }
  for (Values& row : rows) row = line(row);
  const size_t length = rows[0].size();
  Values square(length * length, Value());
  for (size_t x = 0; x < length; ++x) {
    Values column;
    for (const Values& row : rows) column.push_back(row[x]);
    column = line(column);
    for (size_t y = 0; y < length; ++y) square[y * length + x] = column[y];
  }
  return square;
}

}  // namespace ocl::kernels::winograd
