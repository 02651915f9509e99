#include "torch/dispatch/table.h"

namespace ocl::aten {

void Table::add(const c10::OperatorHandle& op, Signature signature, ErasedKernel kernel,
                Wrap wrap) {
  library_.impl(c10::toString(op.operator_name()).c_str(),
                wrap(Guarded(op, signature, std::move(kernel))));
}

ErasedKernel Table::in_form(Form form, size_t results, size_t parameters, const Run& run) {
  if (form == Form::Functional) {
    return [=](Addresses arguments, void* slot) {
      Outputs outputs(form);
      run(outputs, arguments);
      if (results == 1) {
        static_cast<Slot<Tensor>*>(slot)->emplace(outputs.take(0));
      } else {
        using Pair = std::tuple<Tensor, Tensor>;
        static_cast<Slot<Pair>*>(slot)->emplace(Pair(outputs.take(0), outputs.take(1)));
      }
    };
  }
  const size_t position = form == Form::InPlace ? 0 : parameters;
  return [=](Addresses arguments, void* slot) {
    Tensor& first = argument_at<Tensor>(arguments, position);
    Tensor& last = argument_at<Tensor>(arguments, position + results - 1);
    Outputs outputs(form, {&first, results == 1 ? nullptr : &last});
    run(outputs, arguments);
    if (results == 1) {
      static_cast<Slot<Tensor&>*>(slot)->emplace(first);
    } else {
      static_cast<Slot<std::tuple<Tensor&, Tensor&>>*>(slot)->emplace(std::tie(first, last));
    }
  };
}

}  // namespace ocl::aten
