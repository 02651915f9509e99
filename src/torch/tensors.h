#pragma once

#include <optional>

#include "kernels/loops/axis.h"
#include "torch/aten.h"

// PyTorch's tensors and scalars as the kernels see them.
namespace ocl::aten {

using at::IntArrayRef;
using at::Scalar;
using at::ScalarType;
using at::Tensor;
using ir::DType;
using ir::Number;
using ir::Value;
using kernels::DimSet;
using kernels::View;
using OptionalTensor = std::optional<Tensor>;

constexpr c10::DeviceType kOcl = c10::DeviceType::PrivateUse1;

// Throws Unsupported for a type that the kernels do not know, such as float8.
DType dtype_of(ScalarType type);
// What statistics of `tensor` are kept in.
at::TensorOptions compute_options(const Tensor& tensor);

inline Dims dims(IntArrayRef values) { return {values.begin(), values.end()}; }
inline runtime::Address address_of(const void* pointer) {
  return reinterpret_cast<runtime::Address>(pointer);
}

// Of a device tensor's first element. Raises an error if its storage was freed or is too small.
runtime::Address address_of(const Tensor& tensor);
bool is_copy_on_write(const Tensor& tensor);
// Gives a copy-on-write tensor memory of its own, so call it before taking the address. Does
// nothing to a tensor that is not on an ocl device.
void prepare_write(const Tensor& tensor);

// Raises PyTorch's error if the tensor is on another kind of device. A tensor that is conjugated
// lazily is Unsupported; PyTorch hands one only to copies and to some products and solvers.
View view(const Tensor& tensor);
// What is in memory, for a caller that sees to the conjugation.
View stored_view(const Tensor& tensor);
// A 0-dim tensor gets one dimension of size 1, as operators that take a `dim` treat it.
View view_with_dims(const Tensor& tensor);
bool is_present(const OptionalTensor& tensor);
std::optional<View> optional_view(const OptionalTensor& tensor);

// The bits of any type. Ignores lazy conjugation and negation.
View raw_view(const Tensor& tensor);

Number number(const Scalar& scalar);
// Raises PyTorch's error if the value does not fit the type.
Number number_for(const Scalar& scalar, ScalarType type);

// A 0-dim CPU tensor may stand beside device tensors; it is passed as a scalar of `scalar_type`.
kernels::Operand operand(const Tensor& tensor, DType scalar_type);
kernels::Operand operand(const Scalar& scalar, DType scalar_type);

size_t wrap_dim(int64_t dim, const Tensor& tensor);
// No dimensions means all of them.
DimSet dim_set(at::OptionalIntArrayRef dims, const Tensor& tensor);

void check_same_dtype(const char* name, const Tensor& a, const Tensor& b);

}  // namespace ocl::aten
