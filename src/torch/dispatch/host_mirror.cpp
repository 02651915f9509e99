#include "torch/dispatch/host_mirror.h"

#include <ATen/EmptyTensor.h>

#include "torch/device/transfer.h"

namespace ocl::aten {
namespace {

constexpr int64_t kLargestElement = 16;

int64_t first_byte(const Tensor& tensor) { return tensor.storage_offset() * tensor.element_size(); }

}  // namespace

HostMirror::HostMirror(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    address_of(tensor);  // checks the storage
    Span& span = spans_[tensor.storage().unsafeGetStorageImpl()];
    const size_t end = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(),
                                                        tensor.itemsize(), tensor.storage_offset());
    span.begin = std::min(span.begin, first_byte(tensor) / kLargestElement * kLargestElement);
    span.end = std::max(span.end, static_cast<int64_t>(end));
  }
  for (auto& [storage, span] : spans_) {
    const Tensor bytes = at::empty({span.end - span.begin}, at::kByte);
    launch::launcher(storage->device().index())
        .download(bytes.data_ptr(), address_of(storage->data()) + span.begin, bytes.numel());
    span.host = bytes.storage();
  }
}

const Tensor& HostMirror::of(const Tensor& tensor) {
  Tensor& copy = copies_[tensor.unsafeGetTensorImpl()];
  if (copy.defined()) return copy;
  const at::TensorOptions options = at::TensorOptions().dtype(tensor.dtype());
  if (tensor.numel() == 0) {
    copy = at::empty_strided(tensor.sizes(), tensor.strides(), options);
  } else {
    const Span& span = spans_.at(tensor.storage().unsafeGetStorageImpl());
    const int64_t offset = (first_byte(tensor) - span.begin) / tensor.element_size();
    copy = at::empty({0}, options).set_(span.host, offset, tensor.sizes(), tensor.strides());
  }
  copy._set_conj(tensor.is_conj());
  copy._set_neg(tensor.is_neg());
  return copy;
}

void HostMirror::write_back(const Tensor& tensor) {
  const Tensor& copy = of(tensor);
  if (copy.sizes() != tensor.sizes()) {
    tensor.resize_(copy.sizes());
    if (copy.is_non_overlapping_and_dense()) tensor.as_strided_(copy.sizes(), copy.strides());
  }
  copy_elements(tensor, copy);
}

}  // namespace ocl::aten
