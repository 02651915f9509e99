#pragma once

#include "ir/statements.h"
#include "kernels/view.h"

namespace ocl::kernels {

// How an output element is made from a line of the input.
enum class Filter : uint8_t {
  // One element.
  Reflect,
  Replicate,
  Nearest,
  NearestExact,
  // A fixed number of elements.
  Linear,
  Cubic,
  // Antialiased: more elements as the line shrinks.
  SmoothLinear,
  SmoothCubic,
  SmoothLanczos,
};

constexpr bool picks_one(Filter filter) { return filter <= Filter::NearestExact; }
constexpr bool is_smooth(Filter filter) { return filter >= Filter::SmoothLinear; }

// A filter along one dimension, as an argument of a body.
struct LineFilter {
  struct Staged {
    Filter filter;
    Value in_size;
    Value out_size;
    Value padding;
    Value scale;
    Value shift;
    Value reach;

    // For a filter that picks one element.
    Value source(Value output) const;
    // The weighted sum of `element`, which is called only with indices inside the input.
    Value apply(Value output, const std::function<Value(Value)>& element) const;
    // The same for the transposed map, with `element` of the outputs.
    Value apply_transposed(Value input, Value zero,
                           const std::function<Value(Value)>& element) const;

   private:
    Value position(Value output) const;
    Value apply_smooth(Value output, const std::function<Value(Value)>& element) const;
    SmallVector<ir::Range, 3> candidates(Value input) const;
  };

  Filter filter;
  int64_t in_size;
  int64_t out_size;
  int64_t padding;  // before the first element
  Number scale;     // input elements to an output element, in the type to compute positions in
  bool aligns_corners;

  Staged stage(launch::Arguments& arguments) const;
};

}  // namespace ocl::kernels
