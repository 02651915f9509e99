#pragma once

#include <string_view>

#include "kernels/loops/reducers.h"
#include "kernels/pointwise/elementwise.h"

// The names under which a fused kernel finds the IR's scalar functions and the reducers.
namespace ocl::kernels::fused {

struct Function {
  ScalarFunction trace;
  // For float64 numbers that the host gives, so that a float32 kernel needs no float64. A function
  // of one number ignores the second.
  double (*on_host)(double, double) = nullptr;
  bool divides = false;  // and so reports an integer zero
};

struct Reduction {
  const Reducer& reducer;
  size_t values;
};

// Null if there is none.
const Function* find_function(std::string_view name);
const Reduction* find_reduction(std::string_view name);

}  // namespace ocl::kernels::fused
