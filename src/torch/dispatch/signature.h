#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "torch/tensors.h"

// An operator's C++ signature as data. There are hundreds of signatures but few types in them, so
// whatever handles every operator is compiled once for each type, and not for each signature.
namespace ocl::aten {

using ParameterTypes =
    std::tuple<Tensor, OptionalTensor, at::TensorList, at::ITensorListRef,
               c10::List<OptionalTensor>, Scalar, std::optional<Scalar>, at::ScalarType,
               std::optional<at::ScalarType>, bool, std::optional<bool>, std::array<bool, 2>,
               std::array<bool, 3>, std::array<bool, 4>, int64_t, std::optional<int64_t>,
               IntArrayRef, at::OptionalIntArrayRef, double, std::optional<double>,
               std::optional<c10::ArrayRef<double>>, std::string_view,
               std::optional<std::string_view>, std::vector<std::string>,
               std::optional<at::Generator>, std::optional<at::Device>, std::optional<at::Layout>>;

using ResultTypes = std::tuple<
    void, bool, Scalar, Tensor, Tensor&, std::vector<Tensor>, std::tuple<Tensor, Tensor>,
    std::tuple<Tensor, Tensor, Tensor>, std::tuple<Tensor, Tensor, Tensor, Tensor>,
    std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor>, std::tuple<Tensor&, Tensor&>,
    std::tuple<Tensor&, Tensor&, Tensor&>, std::tuple<Tensor&, Tensor&, Tensor&, Tensor&>,
    std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>>;

// The address of each argument of a call.
using Addresses = const void* const*;

template <class Parameter>
std::remove_reference_t<Parameter>& argument_at(Addresses arguments, size_t position) {
  return *static_cast<std::remove_reference_t<Parameter>*>(const_cast<void*>(arguments[position]));
}

// Where a call leaves its result, which may be a reference.
template <class Result>
using Slot = std::optional<std::tuple<std::conditional_t<std::is_void_v<Result>, bool, Result>>>;

// Takes the arguments, and fills a Slot.
using ErasedKernel = std::function<void(Addresses, void* slot)>;

template <class Result, class... Args, size_t... kPositions>
ErasedKernel erase_types(Result (*kernel)(Args...), std::index_sequence<kPositions...> /*all*/) {
  return [kernel]([[maybe_unused]] Addresses arguments, [[maybe_unused]] void* slot) {
    if constexpr (std::is_void_v<Result>) {
      kernel(argument_at<Args>(arguments, kPositions)...);
    } else {
      static_cast<Slot<Result>*>(slot)->emplace(
          kernel(argument_at<Args>(arguments, kPositions)...));
    }
  };
}

template <class Result, class... Args>
ErasedKernel erase_types(Result (*kernel)(Args...)) {
  return erase_types(kernel, std::index_sequence_for<Args...>());
}

struct ParameterType {
  c10::IValue (*box)(const void* argument);
  // The argument may refer into `value`.
  std::shared_ptr<const void> (*unbox)(c10::IValue& value);
  bool (*holds_complex)(const void* argument);
  void (*prepare_writes)(const void* argument);
};

struct ResultType {
  std::shared_ptr<void> (*make_slot)();
  // Copies the result to the end of `stack`.
  void (*box)(const void* slot, torch::jit::Stack& stack);
  // From the results of a boxed call. References are to the arguments that the schema says.
  void (*unbox)(torch::jit::Stack& results, const c10::FunctionSchema& schema, Addresses arguments,
                void* slot);
};

// Positions in the two lists above.
struct Signature {
  const ParameterType& parameter(size_t position) const;
  const ResultType& result() const;

  std::span<const uint8_t> parameters;
  uint8_t result_position;
};

template <class T, class List>
inline constexpr uint8_t kPositionIn = 0;
template <class T, class... Listed>
inline constexpr uint8_t kPositionIn<T, std::tuple<Listed...>> = [] {
  static_assert((std::is_same_v<T, Listed> || ...), "add this type to its list in signature.h");
  constexpr std::array kMatches = {std::is_same_v<T, Listed>...};
  return static_cast<uint8_t>(std::ranges::find(kMatches, true) - kMatches.begin());
}();

template <class... Args>
inline constexpr std::array<uint8_t, sizeof...(Args)> kParameterPositions = {
    kPositionIn<std::remove_cvref_t<Args>, ParameterTypes>...};

template <class Result, class... Args>
inline constexpr Signature kSignature = {kParameterPositions<Args...>,
                                         kPositionIn<Result, ResultTypes>};

}  // namespace ocl::aten
