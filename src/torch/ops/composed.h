#pragma once

#include "torch/dispatch/table.h"

// For operators that are written as a function that returns a new tensor.
namespace ocl::aten {

inline Tensor& deliver(Tensor& out, const Tensor& result) {
  Outputs(Outputs::Form::Out, {&out}).prepare(0, result.sizes(), {}, result.options());
  return out.copy_(result);
}

template <auto kFunction>
struct CopyingOutForm;

template <class... Args, Tensor (*kFunction)(Args...)>
struct CopyingOutForm<kFunction> {
  static Tensor& run(Args... arguments, Tensor& out) {  // NOLINT(performance-*): the schema's
    at::assert_no_internal_overlap(out);
    const auto check_apart = [&]<class Argument>([[maybe_unused]] const Argument& argument) {
      if constexpr (std::is_same_v<Argument, Tensor>) at::assert_no_overlap(out, argument);
    };
    (check_apart(arguments), ...);
    return deliver(out, kFunction(arguments...));
  }
};

// Registers the operator, and an out= form that copies its result.
template <auto kFunction>
void add_with_out_form(Table& table, const char* name) {
  table.add(name, kFunction);
  const auto out_form = find_out_form(find_operator(name));
  if (!out_form) fail("{} has no out= form", name);
  const std::string qualified = c10::toString(out_form->operator_name());
  table.add(qualified.substr(qualified.rfind(':') + 1).c_str(), CopyingOutForm<kFunction>::run);
}

}  // namespace ocl::aten
