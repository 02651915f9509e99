#pragma once

#include <array>

#include "torch/tensors.h"
#include "torch/versions.h"

namespace ocl::aten {

// The results of one call of a structured operator, in any of its three forms. The kernels take any
// strides, so a given output is never replaced by a temporary.
class Outputs {
 public:
  static constexpr size_t kMost = 2;
  enum class Form : uint8_t { Functional, Out, InPlace };

  explicit Outputs(Form form, std::array<const Tensor*, kMost> given = {})
      : form_(form), given_(given) {}

  // Allocates, resizes or checks.
  void prepare(size_t index, IntArrayRef sizes, IntArrayRef strides,
               const at::TensorOptions& options);

  const Tensor& operator[](size_t index) const {
    return form_ == Form::Functional ? made_[index] : *given_[index];
  }
  Tensor take(size_t index) { return std::move(made_[index]); }

 private:
  Form form_;
  std::array<const Tensor*, kMost> given_;
  std::array<Tensor, kMost> made_;
};

// Runs one of PyTorch's meta functions, which bring its own argument checks, broadcasting and type
// promotion, and has it prepare our Outputs.
template <class Meta>
class Structured final : public Meta {
 public:
  explicit Structured(Outputs& outputs) : outputs_(outputs) {}

  const Tensor& maybe_get_output(int64_t index) override { return outputs_[index]; }

  void set_output_raw_strided(int64_t index, IntArrayRef sizes, IntArrayRef strides,
                              at::TensorOptions options TORCH_OCL_NAMES_PARAMETER) override {
    outputs_.prepare(index, sizes, strides, options);
    if constexpr (std::is_base_of_v<at::TensorIteratorBase, Meta>) {
      Meta::set_output_raw_strided(index, sizes, strides, options TORCH_OCL_NAMES_ARGUMENT);
    }
  }

  void set_output_strided(int64_t index, IntArrayRef sizes, IntArrayRef strides,
                          at::TensorOptions options TORCH_OCL_NAMES_PARAMETER) override {
    set_output_raw_strided(index, sizes, strides, options TORCH_OCL_NAMES_ARGUMENT);
  }

 private:
  Outputs& outputs_;
};

// A meta function's parameter, as the dispatcher passes it.
template <class T>
struct MetaParameter {
  using Dispatched = T;
  static T from(T value) { return value; }
};

template <>
struct MetaParameter<const Tensor&> {
  using Dispatched = const Tensor&;
  static const Tensor& from(const Tensor& tensor) {
    dtype_of(tensor.scalar_type());  // other types follow other rules: leave all to the fallback
    return tensor;
  }
};

template <>
struct MetaParameter<at::OptionalScalarRef> {
  using Dispatched = const std::optional<Scalar>&;
  static at::OptionalScalarRef from(Dispatched value) {
    return value ? at::OptionalScalarRef(*value) : at::OptionalScalarRef();
  }
};

template <>
struct MetaParameter<at::OptionalTensorRef> {
  using Dispatched = const OptionalTensor&;
  static at::OptionalTensorRef from(Dispatched value) {
    return value && value->defined() ? at::OptionalTensorRef(*value) : at::OptionalTensorRef();
  }
};

template <class T>
using Dispatched = typename MetaParameter<T>::Dispatched;

}  // namespace ocl::aten
