#pragma once

#include <functional>
#include <tuple>
#include <type_traits>

#include "launch/arguments.h"

namespace ocl::launch {

// A piece of a kernel's definition, together with the host values to call it with.
//
// The body may capture nothing. All it knows comes through Arguments, as a kernel parameter or as
// part of the cache key, so a cached kernel cannot have been built for other values.
template <class Body, class... Args>
struct Bound {
  static_assert(std::is_empty_v<Body>, "pass values as arguments: a capture would not be staged");
  std::tuple<const Args&...> values;
};

// Refers to `values`: use the result within the same expression.
template <class Body, class... Args>
Bound<Body, Args...> with(Body /*body*/, const Args&... values) {
  return {{values...}};
}

// A Bound whose types are erased. The body is called with `Context`, then with the staged values.
// A Closure can itself be staged, which is how a schedule takes an operator's body.
template <class... Context>
class Closure {
 public:
  using Traced = std::function<void(Context...)>;

  template <class Body, class... Args>
  Closure(const Bound<Body, Args...>& bound)  // NOLINT(google-explicit-constructor)
      : bound_(&bound), stage_(&stage_bound<Body, Args...>) {}

  Traced stage(Arguments& arguments) const {
    arguments(stage_);  // one instantiation for each body: its address names the definition
    return stage_(bound_, arguments);
  }

 private:
  template <class Body, class... Args>
  static Traced stage_bound(const void* bound, Arguments& arguments) {
    // Braces evaluate from left to right, which fixes the parameters' order.
    auto staged = std::apply(
        [&](const Args&... values) {
          return std::tuple<decltype(arguments(values))...>{arguments(values)...};
        },
        static_cast<const Bound<Body, Args...>*>(bound)->values);
    if (!arguments.is_tracing()) return {};
    return [staged](Context... context) {
      std::apply([&](const auto&... values) { Body{}(context..., values...); }, staged);
    };
  }

  const void* bound_;
  Traced (*stage_)(const void*, Arguments&);
};

}  // namespace ocl::launch
