#pragma once

#include <utility>

#include "kernels/loops/access.h"

// Pointwise operators: a scalar function of the IR, applied by `map` with conversions on loading
// and storing.
namespace ocl::kernels {

// A function from some Values to one, such as math::sigmoid or a lambda that captures nothing.
class ScalarFunction {
 public:
  // NOLINTBEGIN(google-explicit-constructor): tables list plain functions
  template <class... Args>
  ScalarFunction(Value (*function)(Args...))
      : function_(reinterpret_cast<Erased>(function)), call_(&call<Args...>) {}
  template <class Lambda>
    requires std::is_empty_v<Lambda>
  ScalarFunction(Lambda lambda) : ScalarFunction(+lambda) {}
  // NOLINTEND(google-explicit-constructor)

  Value operator()(const Values& arguments) const { return call_(function_, arguments); }
  ScalarFunction stage(launch::Arguments& arguments) const {
    arguments(function_);
    return *this;
  }

 private:
  using Erased = void (*)();

  template <class... Args>
  static Value call(Erased function, const Values& arguments) {
    require(arguments.size() == sizeof...(Args), "a function of {} values was given {}",
            sizeof...(Args), arguments.size());
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return reinterpret_cast<Value (*)(Args...)>(function)(arguments[kIndex]...);
    }(std::index_sequence_for<Args...>());
  }

  Erased function_;
  Value (*call_)(Erased, const Values&);
};

// out = function(inputs...). Tensors are converted to `common` first, and narrow floats widened.
// Scalars must be of `common` or of its compute type.
void elementwise(const char* name, ScalarFunction function, DType common, const View& out,
                 const OperandList& inputs);

// Broadcasts and converts. Within one type it moves bits, so it needs no float64 support.
void copy(const View& destination, const View& source);
void fill(const View& destination, Number value);
// `value` as the bits of a `dtype`, for a store to a View's bits().
Operand scalar_bits(Number value, DType dtype);

// start, start + step, ... in row-major order. Both are of the type to count in.
void arange(const View& out, Number start, Number step);

void flip(const View& out, const View& in, DimSet flipped);

enum class Triangle : uint8_t { Lower, Upper };
void keep_triangle(const View& out, const View& in, Triangle triangle, int64_t diagonal);

}  // namespace ocl::kernels
