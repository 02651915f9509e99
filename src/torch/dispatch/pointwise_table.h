#pragma once

#include "kernels/pointwise/elementwise.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {

// What happens to a scalar beside float16 or bfloat16 tensors.
enum class Scalars : uint8_t {
  Precise,  // it keeps float32's precision, as the 0.1 of `x * 0.1` does
  Rounded,  // it is rounded to the tensors' type first, as in `x == 0.1`
};

// One launch of a pointwise operator whose TensorIterator has been built.
class Pointwise {
 public:
  Pointwise(const char* name, const at::TensorIteratorBase& iterator,
            Scalars scalars = Scalars::Precise)
      : name_(name),
        out_(view(iterator.output())),
        common_(dtype_of(iterator.common_dtype())),
        scalar_type_(scalars == Scalars::Rounded ? common_ : compute_type(common_)) {}

  // The inputs are Tensors and Scalars.
  template <class... Inputs>
  void operator()(kernels::ScalarFunction function, const Inputs&... inputs) const {
    kernels::OperandList operands;
    (operands.emplace_back(operand(inputs, scalar_type_)), ...);
    kernels::elementwise(name_, function, common_, out_, operands);
  }

  DType dtype() const { return common_; }

 private:
  const char* name_;
  View out_;
  DType common_;
  DType scalar_type_;
};

class PointwiseTable : public Table {
 public:
  using Table::Table;

  // `function` takes the operator's arguments, in the schema's order.
  template <class Meta>
  void row(const char* name, kernels::ScalarFunction function, Scalars scalars = Scalars::Precise) {
    with_meta<Meta, 1>(name, [=](Meta& iterator, const Outputs&, const auto&... arguments) {
      Pointwise(name, iterator, scalars)(function, arguments...);
    });
  }

  // For an operator whose arguments choose the function. `choose` takes a Pointwise to call, then
  // the operator's arguments.
  template <class Meta, class Choose>
  void choice(const char* name, Choose choose) {
    with_meta<Meta, 1>(name, [=](Meta& iterator, const Outputs&, const auto&... arguments) {
      choose(Pointwise(name, iterator), arguments...);
    });
  }
};

// Meta functions for pointwise operators that PyTorch has none for. The parameters after the
// tensors are passed over.
template <class... Parameters>
struct UnaryMeta : at::TensorIteratorBase {
  void meta(const Tensor& self, Parameters... /*parameters*/) {
    build_borrowing_unary_op(maybe_get_output(), self);
  }
};

template <class... Parameters>
struct BinaryMeta : at::TensorIteratorBase {
  void meta(const Tensor& self, const Tensor& other, Parameters... /*parameters*/) {
    build_borrowing_binary_op(maybe_get_output(), self, other);
  }
};

}  // namespace ocl::aten
