#include "torch/tensors.h"

#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>
#include <c10/core/impl/COW.h>

#include "torch/device/threads.h"

namespace ocl::aten {
namespace {

View view_as(const Tensor& tensor, DType dtype) {
  TORCH_CHECK(tensor.is_privateuseone(),
              "Expected all tensors to be on the same device, but found at least two devices, ocl "
              "and ",
              tensor.device(), "!");
  return {tensor.get_device(), address_of(tensor), dtype, dims(tensor.sizes()),
          dims(tensor.strides())};
}

// From the start of the storage to the end of the last element.
int64_t bytes_reached(const c10::TensorImpl& tensor) {
  const IntArrayRef sizes = tensor.sizes();
  const IntArrayRef strides = tensor.strides();
  int64_t last = tensor.storage_offset();
  for (size_t d = 0; d < sizes.size(); ++d) last += (sizes[d] - 1) * strides[d];
  return (last + 1) * static_cast<int64_t>(tensor.itemsize());
}

}  // namespace

runtime::Address address_of(const Tensor& tensor) {
  if (tensor.numel() == 0) return address_of(tensor.const_data_ptr());
  const c10::Storage& storage = tensor.storage();
  const int64_t needed = bytes_reached(*tensor.unsafeGetTensorImpl());
  TORCH_CHECK(std::cmp_less_equal(needed, storage.nbytes()), "The storage of a tensor of size ",
              tensor.sizes(), " was freed or is too small: it has ", storage.nbytes(),
              " bytes, and the tensor needs ", needed);
  record_use(storage);
  return address_of(tensor.const_data_ptr());
}

bool is_copy_on_write(const Tensor& tensor) {
  return c10::impl::cow::is_cow_data_ptr(tensor.storage().data_ptr());
}

void prepare_write(const Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_privateuseone() || !tensor.has_storage()) return;
  const c10::Storage& storage = tensor.storage();
  record_use(storage);  // what it held may stay in it
  if (is_copy_on_write(tensor)) {
    const c10::DeviceGuard guard(storage.device());  // PyTorch copies on the current device
    storage.mutable_data();
  }
  record_write(storage.data());
}

DType dtype_of(ScalarType type) {
  switch (type) {
    case at::kBool: return DType::Bool;
    case at::kChar: return DType::I8;
    case at::kByte: return DType::U8;
    case at::kShort: return DType::I16;
    case at::kUInt16: return DType::U16;
    case at::kInt: return DType::I32;
    case at::kUInt32: return DType::U32;
    case at::kLong: return DType::I64;
    case at::kUInt64: return DType::U64;
    case at::kHalf: return DType::F16;
    case at::kBFloat16: return DType::BF16;
    case at::kFloat: return DType::F32;
    case at::kDouble: return DType::F64;
    case at::kComplexHalf: return DType::C32;
    case at::kComplexFloat: return DType::C64;
    case at::kComplexDouble: return DType::C128;
    default: fail<Unsupported>("there are no kernels for {}", c10::toString(type));
  }
}

at::TensorOptions compute_options(const Tensor& tensor) {
  return tensor.options().dtype(at::toOpMathType(tensor.scalar_type()));
}

View view(const Tensor& tensor) {
  require<Unsupported>(!tensor.is_conj(), "it has no kernel for lazily conjugated tensors");
  return stored_view(tensor);
}

View stored_view(const Tensor& tensor) { return view_as(tensor, dtype_of(tensor.scalar_type())); }

View view_with_dims(const Tensor& tensor) {
  return tensor.dim() == 0 ? view(tensor).unsqueeze(0) : view(tensor);
}

bool is_present(const OptionalTensor& tensor) { return tensor && tensor->defined(); }

std::optional<View> optional_view(const OptionalTensor& tensor) {
  if (!tensor || !tensor->defined()) return std::nullopt;
  return view(*tensor);
}

View raw_view(const Tensor& tensor) {
  const auto bytes = static_cast<int>(tensor.itemsize());
  return view_as(tensor,
                 bytes == byte_size(DType::C128) ? DType::C128 : ir::unsigned_of_size(bytes));
}

Number number(const Scalar& scalar) {
  switch (scalar.type()) {
    case at::kBool: return scalar.toBool();
    case at::kLong: return scalar.toLong();
    case at::kUInt64: return scalar.toUInt64();
    case at::kDouble: return scalar.toDouble();
    default:
      return Number::complex(scalar.toComplexDouble().real(), scalar.toComplexDouble().imag());
  }
}

Number number_for(const Scalar& scalar, ScalarType type) {
  const Number result = number(scalar).to(dtype_of(type));
  switch (type) {
#define CHECK_RANGE(Type, name) \
  case ScalarType::name: scalar.to##name(); break;
    AT_FORALL_SCALAR_TYPES_AND2(Half, BFloat16, CHECK_RANGE)
    AT_FORALL_COMPLEX_TYPES(CHECK_RANGE)
    CHECK_RANGE(_, ComplexHalf)
#undef CHECK_RANGE
    default: break;
  }
  return result;
}

kernels::Operand operand(const Tensor& tensor, DType scalar_type) {
  if (tensor.dim() == 0 && tensor.is_cpu()) return operand(tensor.item(), scalar_type);
  return kernels::read(view(tensor));
}

kernels::Operand operand(const Scalar& scalar, DType scalar_type) {
  return kernels::scalar(number(scalar).to(scalar_type));
}

size_t wrap_dim(int64_t dim, const Tensor& tensor) { return at::maybe_wrap_dim(dim, tensor.dim()); }

DimSet dim_set(at::OptionalIntArrayRef dims, const Tensor& tensor) {
  return dims.has_value() && !dims->empty() ? at::dim_list_to_bitset(dims, tensor.dim())
                                            : ~DimSet();
}

void check_same_dtype(const char* name, const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.scalar_type() == b.scalar_type(), name,
              ": expected both tensors to have the same dtype, but got ", a.scalar_type(), " and ",
              b.scalar_type());
}

}  // namespace ocl::aten
