#pragma once

#include "ir/expressions.h"

namespace ocl::kernels {

// An associative and commutative way to merge states, each a tuple of values.
struct Reducer {
  // The state of no elements: its value at `position`, which has type `dtype`.
  ir::Number (*identity)(size_t position, ir::DType dtype);
  ir::Values (*combine)(const ir::Values& a, const ir::Values& b);
  bool needs_order = false;  // it is neither, and only for Passes::InOrder

  ir::Values empty_state(const ir::Types& types) const;
};

// Each value of the state on its own. On bool, kMax is `any` and kMin is `all`. NaN wins both.
extern const Reducer kSum;
extern const Reducer kProduct;
extern const Reducer kMax;
extern const Reducer kMin;
extern const Reducer kLogSumExp;
extern const Reducer kExclusiveOr;
// Cheaper than kMax, as it passes over NaN.
extern const Reducer kMaxOfNumbers;

// (value, index). NaN wins, and of equal values the first.
extern const Reducer kArgMax;
extern const Reducer kArgMin;

// (count, mean, sum of squared deviations), merged without cancellation.
extern const Reducer kMoments;
ir::Values moments_of(ir::Value x);
// NaN if an element was infinite. The merges alone may leave an infinity in its place.
ir::Value squared_deviations(const ir::Values& moments);

}  // namespace ocl::kernels
