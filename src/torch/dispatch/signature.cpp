#include "torch/dispatch/signature.h"

namespace ocl::aten {
namespace {

template <class T>
constexpr bool kIsTensorList =
    std::is_same_v<T, at::TensorList> || std::is_same_v<T, at::ITensorListRef>;

template <class T>
bool is_or_holds_complex(const T& argument) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return argument.is_complex();
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return argument.isComplex();
  } else if constexpr (std::is_same_v<T, at::ScalarType>) {
    return c10::isComplexType(argument);
  } else if constexpr (kIsTensorList<T>) {
    return std::any_of(argument.begin(), argument.end(), is_or_holds_complex<Tensor>);
  } else {
    return false;
  }
}

template <class T>
bool is_or_holds_complex(const std::optional<T>& argument) {
  return argument && is_or_holds_complex(*argument);
}

template <class T>
void prepare_each_write(const T& argument) {
  if constexpr (std::is_same_v<T, Tensor>) {
    prepare_write(argument);
  } else if constexpr (std::is_same_v<T, OptionalTensor>) {
    if (argument) prepare_write(*argument);
  } else if constexpr (kIsTensorList<T>) {
    for (const Tensor& tensor : argument) prepare_write(tensor);
  }
}

template <class T>
std::shared_ptr<const void> unbox_argument(c10::IValue& value) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return {std::shared_ptr<void>(), &value.toTensor()};
  } else {
    using Unbox = c10::impl::ivalue_to_arg<T, false>;
    struct Unboxed {
      explicit Unboxed(c10::IValue& value) : owner(Unbox::call(value)), argument(owner) {}

      decltype(Unbox::call(value)) owner;  // of what an ArrayRef refers to
      T argument;
    };
    const auto unboxed = std::make_shared<Unboxed>(value);
    return {unboxed, &unboxed->argument};
  }
}

template <class T>
constexpr ParameterType kParameterType = {
    [](const void* argument) { return c10::IValue(*static_cast<const T*>(argument)); },
    unbox_argument<T>,
    [](const void* argument) { return is_or_holds_complex(*static_cast<const T*>(argument)); },
    [](const void* argument) { prepare_each_write(*static_cast<const T*>(argument)); }};

template <class Result>
constexpr bool kIsTuple = requires { std::tuple_size<Result>::value; };

template <class Result>
void box_result([[maybe_unused]] const void* slot, [[maybe_unused]] torch::jit::Stack& stack) {
  if constexpr (!std::is_void_v<Result>) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the kernel has filled it
    const auto& result = std::get<0>(static_cast<const Slot<Result>*>(slot)->value());
    if constexpr (kIsTuple<Result>) {
      std::apply([&](const auto&... parts) { (stack.emplace_back(parts), ...); }, result);
    } else {
      stack.emplace_back(result);
    }
  }
}

struct BoxedResults {
  template <class T>
  T take(size_t position) const {
    if constexpr (std::is_reference_v<T>) {
      const c10::AliasInfo& returned = *schema.returns()[position].alias_info();
      const auto aliased = std::ranges::find_if(schema.arguments(), [&](const c10::Argument& it) {
        return it.alias_info() != nullptr && *it.alias_info() == returned;
      });
      return argument_at<T>(arguments, aliased - schema.arguments().begin());
    } else {
      return std::move(values[position]).to<T>();
    }
  }

  template <class Tuple, size_t... kPositions>
  Tuple take_all(std::index_sequence<kPositions...> /*all*/) const {
    return {take<std::tuple_element_t<kPositions, Tuple>>(kPositions)...};
  }

  torch::jit::Stack& values;
  const c10::FunctionSchema& schema;
  Addresses arguments;
};

template <class Result>
void unbox_result(torch::jit::Stack& values, const c10::FunctionSchema& schema, Addresses arguments,
                  [[maybe_unused]] void* slot) {
  [[maybe_unused]] const BoxedResults results = {values, schema, arguments};
  if constexpr (kIsTuple<Result>) {
    static_cast<Slot<Result>*>(slot)->emplace(
        results.take_all<Result>(std::make_index_sequence<std::tuple_size_v<Result>>()));
  } else if constexpr (!std::is_void_v<Result>) {
    static_cast<Slot<Result>*>(slot)->emplace(results.take<Result>(0));
  }
}

template <class Result>
constexpr ResultType kResultType = {
    []() -> std::shared_ptr<void> { return std::make_shared<Slot<Result>>(); }, box_result<Result>,
    unbox_result<Result>};

template <class List>
struct Described;
template <class... Types>
struct Described<std::tuple<Types...>> {
  static const ParameterType& parameter(size_t position) {
    static constexpr ParameterType kAll[] = {kParameterType<Types>...};
    return kAll[position];
  }
  static const ResultType& result(size_t position) {
    static constexpr ResultType kAll[] = {kResultType<Types>...};
    return kAll[position];
  }
};

}  // namespace

const ParameterType& Signature::parameter(size_t position) const {
  return Described<ParameterTypes>::parameter(parameters[position]);
}

const ResultType& Signature::result() const {
  return Described<ResultTypes>::result(result_position);
}

}  // namespace ocl::aten
