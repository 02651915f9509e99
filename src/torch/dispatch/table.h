#pragma once

#include "torch/dispatch/guarded.h"
#include "torch/dispatch/schemas.h"
#include "torch/dispatch/structured.h"
#include "torch/errors.h"

namespace ocl::aten {

template <class Function>
struct Arity;
template <class Result, class... Args>
struct Arity<Result (*)(Args...)> : std::integral_constant<size_t, sizeof...(Args)> {};

// Registers operators, a row each.
class Table {
 public:
  explicit Table(torch::Library& library) : library_(library) {}

  // One overload. The kernel has the operator's C++ signature.
  template <class Kernel>
  void add(const char* name, Kernel kernel) {
    add_function(find_operator(name), +kernel);
  }

  // The functional form `name`, with its out= and in-place forms where they exist. `Meta` checks
  // the arguments and shapes the results; the kernel takes those, then the operator's arguments.
  template <class Meta, class Kernel>
  void structured(const char* name, Kernel kernel) {
    constexpr size_t kResults = Arity<decltype(+kernel)>::value - parameter_count(&Meta::meta);
    with_meta<Meta, kResults>(name,
                              [kernel](Meta&, const Outputs& results, const auto&... arguments) {
                                if constexpr (kResults == 1) {
                                  kernel(results[0], arguments...);
                                } else {
                                  kernel(results[0], results[1], arguments...);
                                }
                              });
  }

  // The same, for a kernel that takes the finished Meta and the Outputs.
  template <class Meta, size_t kResults, class Kernel>
  void with_meta(const char* name, Kernel kernel) {
    add_after_meta<Meta, kResults>(find_operator(name), &Meta::meta, kernel,
                                   std::make_index_sequence<parameter_count(&Meta::meta)>());
  }

 private:
  using Form = Outputs::Form;
  using Run = std::function<void(Outputs&, Addresses)>;
  using Wrap = torch::CppFunction (*)(const Guarded&);

  template <class Result, class Meta, class... Parameters>
  static constexpr size_t parameter_count(Result (Meta::*)(Parameters...)) {
    return sizeof...(Parameters);
  }

  template <class Meta, size_t kResults, class Result, class Base, class... Parameters,
            class Kernel, size_t... kPositions>
  void add_after_meta(const c10::OperatorHandle& op, Result (Base::*)(Parameters...), Kernel kernel,
                      std::index_sequence<kPositions...> /*all*/) {
    const auto run = [kernel](Outputs& outputs, Addresses arguments) {
      Structured<Meta> meta(outputs);
      meta.meta(MetaParameter<Parameters>::from(
          argument_at<Dispatched<Parameters>>(arguments, kPositions))...);
      kernel(meta, outputs, argument_at<Dispatched<Parameters>>(arguments, kPositions)...);
    };
    add_forms<kResults, Dispatched<Parameters>...>(op, run);
  }

  template <size_t kResults, class First, class... Rest>
  void add_forms(const c10::OperatorHandle& op, const Run& run) {
    const auto kernel = [&](Form form) {
      return in_form(form, kResults, 1 + sizeof...(Rest), run);
    };
    const auto out_form = find_out_form(op);
    if constexpr (kResults == 2) {
      add_erased<std::tuple<Tensor, Tensor>, First, Rest...>(op, kernel(Form::Functional));
      if (!out_form) return;
      add_erased<std::tuple<Tensor&, Tensor&>, First, Rest..., Tensor&, Tensor&>(*out_form,
                                                                                 kernel(Form::Out));
    } else {
      add_erased<Tensor, First, Rest...>(op, kernel(Form::Functional));
      if (out_form) add_erased<Tensor&, First, Rest..., Tensor&>(*out_form, kernel(Form::Out));
      if constexpr (std::is_same_v<First, const Tensor&>) {
        const auto in_place_form = find_in_place_form(op);
        if (!in_place_form) return;
        add_erased<Tensor&, Tensor&, Rest...>(*in_place_form, kernel(Form::InPlace));
      }
    }
  }

  template <class Result, class... Args>
  void add_function(const c10::OperatorHandle& op, Result (*kernel)(Args...)) {
    add_erased<Result, Args...>(op, erase_types(kernel));
  }

  template <class Result, class... Args>
  void add_erased(const c10::OperatorHandle& op, ErasedKernel kernel) {
    add(op, kSignature<Result, Args...>, std::move(kernel), [](const Guarded& guarded) {
      return torch::CppFunction(Unboxed<Result, Args...>{guarded});
    });
  }

  void add(const c10::OperatorHandle& op, Signature signature, ErasedKernel kernel, Wrap wrap);
  // `parameters` counts those of the functional form.
  static ErasedKernel in_form(Form form, size_t results, size_t parameters, const Run& run);

  torch::Library& library_;
};

}  // namespace ocl::aten
