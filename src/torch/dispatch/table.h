#pragma once

#include "torch/dispatch/guarded.h"
#include "torch/dispatch/schemas.h"
#include "torch/dispatch/structured.h"

namespace ocl::aten {

template <class Function>
struct Arity;
template <class Result, class... Args>
struct Arity<Result (*)(Args...)> : std::integral_constant<size_t, sizeof...(Args)> {};

// Registers operators, a row each.
class Table {  // NOLINTBEGIN(performance-unnecessary-value-param): the operators' own signatures
 public:
  explicit Table(torch::Library& library) : library_(library) {}

  // One overload. The kernel has the operator's C++ signature.
  template <class Kernel>
  void add(const char* name, Kernel kernel) {
    add(find_operator(name), std::function(+kernel));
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
    add_forms<kResults>(find_operator(name), after_meta<Meta>(&Meta::meta, kernel));
  }

 private:
  using Form = Outputs::Form;

  template <class Result, class Meta, class... Parameters>
  static constexpr size_t parameter_count(Result (Meta::*)(Parameters...)) {
    return sizeof...(Parameters);
  }

  template <class Meta, class Result, class Base, class... Parameters, class Kernel>
  static auto after_meta(Result (Base::*)(Parameters...), Kernel kernel) {
    return std::function(
        [kernel](Outputs& outputs, typename MetaParameter<Parameters>::Dispatched... arguments) {
          Structured<Meta> op(outputs);
          op.meta(MetaParameter<Parameters>::from(arguments)...);
          kernel(op, outputs, arguments...);
        });
  }

  template <class Result, class... Args>
  void add(const c10::OperatorHandle& op, std::function<Result(Args...)> kernel) {
    library_.impl(c10::toString(op.operator_name()).c_str(),
                  Guarded<Result, Args...>(op, std::move(kernel)));
  }

  template <size_t kResults, class First, class... Rest>
    requires(kResults == 1)
  void add_forms(const c10::OperatorHandle& op,
                 const std::function<void(Outputs&, First, Rest...)>& run) {
    add(op, std::function([run](First first, Rest... rest) {
          Outputs outputs(Form::Functional);
          run(outputs, first, rest...);
          return outputs.take(0);
        }));
    if (const auto out_form = find_out_form(op)) {
      add(*out_form, std::function([run](First first, Rest... rest, Tensor& out) -> Tensor& {
        Outputs outputs(Form::Out, {&out});
        run(outputs, first, rest...);
        return out;
      }));
    }
    if constexpr (std::is_same_v<First, const Tensor&>) {
      if (const auto in_place_form = find_in_place_form(op)) {
        add(*in_place_form, std::function([run](Tensor& self, Rest... rest) -> Tensor& {
          Outputs outputs(Form::InPlace, {&self});
          run(outputs, self, rest...);
          return self;
        }));
      }
    }
  }

  template <size_t kResults, class... Args>
    requires(kResults == 2)
  void add_forms(const c10::OperatorHandle& op, const std::function<void(Outputs&, Args...)>& run) {
    add(op, std::function([run](Args... arguments) {
          Outputs outputs(Form::Functional);
          run(outputs, arguments...);
          return std::tuple(outputs.take(0), outputs.take(1));
        }));
    if (const auto out_form = find_out_form(op)) {
      add(*out_form, std::function([run](Args... arguments, Tensor& first, Tensor& second) {
        Outputs outputs(Form::Out, {&first, &second});
        run(outputs, arguments...);
        return std::tie(first, second);
      }));
    }
  }

  torch::Library& library_;
};  // NOLINTEND(performance-unnecessary-value-param)

}  // namespace ocl::aten
