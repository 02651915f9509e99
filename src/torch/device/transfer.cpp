#include "torch/device/transfer.h"

#include "kernels/pointwise/elementwise.h"
#include "torch/device/memory.h"
#include "torch/device/pinned_memory.h"
#include "torch/dispatch/fallback_log.h"
#include "torch/dispatch/float8.h"
#include "torch/dispatch/plain_retry.h"
#include "torch/dispatch/table.h"

// Bytes cross between host and device in one dense piece. Strides are dealt with on the side that
// has them, and types on the host, where every type exists. Where the two share their memory, a
// large piece is mapped, and converted in place of a staging copy.
namespace ocl::aten {
namespace {

bool has_same_meaning(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg();
}

// Whether the same bytes in the same order are the same tensor.
bool is_dense_twin(const Tensor& a, const Tensor& b) {
  if (!has_same_meaning(a, b) || a.sizes() != b.sizes()) return false;
  return (a.is_contiguous() && b.is_contiguous()) ||
         (a.strides() == b.strides() && a.is_non_overlapping_and_dense());
}

// Uninitialised and dense, with the type and the meaning of `model`, and its strides if it is
// dense.
Tensor dense_like(const Tensor& model, c10::Device device) {
  const at::TensorOptions options = at::TensorOptions().dtype(model.dtype()).device(device);
  Tensor dense = model.is_non_overlapping_and_dense()
                     ? at::empty_strided(model.sizes(), model.strides(), options)
                     : at::empty(model.sizes(), options);
  dense._set_conj(model.is_conj());
  dense._set_neg(model.is_neg());
  return dense;
}

// A dense tensor's mapped memory, as a tensor of the host.
Tensor on_host(const Tensor& dense, void* mapped) {
  Tensor host = at::from_blob(mapped, dense.sizes(), dense.strides(),
                              at::TensorOptions().dtype(dense.dtype()));
  host._set_conj(dense.is_conj());
  host._set_neg(dense.is_neg());
  return host;
}

void move_bits(const Tensor& destination, const Tensor& source) {
  kernels::copy(raw_view(destination), raw_view(source));
}

// False if the driver refuses the kernel, which counts as a fallback.
bool try_to_move_bits(const Tensor& destination, const Tensor& source) try {
  with_plain_retry([&] { move_bits(destination, source); });
  return true;
} catch (const Unsupported& unsupported) {
  record_fallback("aten::copy_", unsupported.what());
  return false;
}

// From its first element to its last, gaps included. That can be transferred without a kernel.
Tensor span_of(const Tensor& tensor) {
  const size_t length = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), 1);
  return tensor.as_strided({static_cast<int64_t>(length)}, {1});
}

void download(const Tensor& destination, const Tensor& source, bool non_blocking = false);

// A copy of the whole span on the host, with the tensor's own strides.
Tensor download_span(const Tensor& tensor) {
  const Tensor span = span_of(tensor);
  const Tensor host = dense_like(span, c10::kCPU);
  download(host, span);
  return host.as_strided(tensor.sizes(), tensor.strides());
}

void upload(const Tensor& destination, const Tensor& source, bool non_blocking = false) {
  if (!destination.is_non_overlapping_and_dense()) {
    const Tensor dense = dense_like(destination, destination.device());
    upload(dense, source, non_blocking);
    if (try_to_move_bits(destination, dense)) return;
    return upload(span_of(destination), span_of(download_span(destination).copy_(source)));
  }
  await_downloads(source.const_data_ptr());
  runtime::Queue& queue = runtime::device(destination.get_device()).queue();
  const runtime::Address address = address_of(destination);
  if (!non_blocking && queue.prefers_visit(destination.nbytes())) {
    return queue.visit(address, destination.nbytes(), runtime::Queue::Purpose::Overwrite,
                       [&](void* mapped) { on_host(destination, mapped).copy_(source); });
  }
  const Tensor bytes = is_dense_twin(destination, source)
                           ? source
                           : dense_like(destination, c10::kCPU).copy_(source);
  if (non_blocking) return queue.start_upload(address, bytes.const_data_ptr(), bytes.nbytes());
  queue.upload(address, bytes.const_data_ptr(), bytes.nbytes());
}

void download(const Tensor& destination, const Tensor& source, bool non_blocking) {
  if (!source.is_non_overlapping_and_dense()) {
    const Tensor dense = dense_like(source, source.device());
    if (try_to_move_bits(dense, source)) return download(destination, dense, non_blocking);
    destination.copy_(download_span(source));
    return;
  }
  launch::Launcher& launcher = launch::launcher(source.get_device());
  const runtime::Address address = address_of(source);
  runtime::Queue& queue = launcher.device().queue();
  const bool is_direct = is_dense_twin(destination, source);
  if (non_blocking && is_direct && is_pinned(destination.const_data_ptr())) {
    return start_download(queue, destination.data_ptr(), address, source.nbytes());
  }
  if (queue.prefers_visit(source.nbytes())) {
    return launcher.read_in_place(address, source.nbytes(), [&](void* mapped) {
      destination.copy_(on_host(source, mapped));
    });
  }
  const Tensor bytes = is_direct ? destination : dense_like(source, c10::kCPU);
  launcher.download(bytes.data_ptr(), address, bytes.nbytes());
  if (!is_direct) destination.copy_(bytes);
}

void copy_through_host(const Tensor& destination, const Tensor& source) {
  const Tensor host = dense_like(source, c10::kCPU);
  host.copy_(source);
  destination.copy_(host);
}

void convert(const Tensor& destination, const Tensor& source) {
  const bool negates = destination.is_neg() != source.is_neg();
  const bool conjugates = destination.is_complex() && destination.is_conj() != source.is_conj();
  if (!negates && !conjugates) {
    if (destination.dtype() == source.dtype()) return move_bits(destination, source);
    const std::optional<kernels::Float8> to = float8_of(destination.scalar_type());
    const std::optional<kernels::Float8> from = float8_of(source.scalar_type());
    if (!to && !from) return kernels::copy(stored_view(destination), stored_view(source));
    return kernels::convert_float8(to ? raw_view(destination) : stored_view(destination), to,
                                   from ? raw_view(source) : stored_view(source), from);
  }
  const View to = stored_view(destination);
  const View from = stored_view(source);
  kernels::ScalarFunction change = [](Value x) { return -x; };
  if (conjugates) change = negates ? +[](Value z) { return -conjugate(z); } : ir::conjugate;
  kernels::elementwise("copy", change, conjugates ? to.dtype : from.dtype, to,
                       {kernels::read(from)});
}

void copy_on_device(const Tensor& destination, const Tensor& source) {
  if (source.is_complex() && !destination.is_complex() && destination.scalar_type() != at::kBool) {
    TORCH_WARN_ONCE("Casting complex values to real discards the imaginary part");
  }
  try {
    with_plain_retry([&] { convert(destination, source); });
  } catch (const Unsupported& unsupported) {
    record_fallback("aten::copy_", unsupported.what());
    copy_through_host(destination, source);
  }
}

Tensor& copy(Tensor& self, const Tensor& source, bool non_blocking) {
  if (self.is_meta() || self.is_same(source)) return self;
  TORCH_CHECK_NOT_IMPLEMENTED(!source.is_meta(), "Cannot copy out of meta tensor; no data!");
  if (source._is_zerotensor()) return self.zero_();
  TORCH_CHECK(at::is_expandable_to(source.sizes(), self.sizes()), "The size of the source, ",
              source.sizes(), ", must match or broadcast to the size of the destination, ",
              self.sizes());
  at::assert_no_internal_overlap(self);
  if (!at::native::is_set_to(self, source)) at::assert_no_partial_overlap(self, source);
  if (non_blocking && source.is_cpu() && self.numel() > 0) {
    upload(self, source, non_blocking);
  } else if (non_blocking && self.is_cpu() && self.numel() > 0) {
    download(self, source, non_blocking);
  } else {
    copy_elements(self, source);
  }
  return self;
}

Scalar item(const Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "_local_scalar_dense: Empty tensor not supported");
  const Tensor host = at::empty({}, at::TensorOptions().dtype(self.dtype()));
  launch::launcher(self.get_device()).download(host.data_ptr(), address_of(self), host.nbytes());
  return host.item();
}

}  // namespace

void copy_elements(const Tensor& destination, const Tensor& source) {
  if (destination.numel() == 0) return;
  prepare_write(destination);
  if (source.is_cpu()) return upload(destination, source);
  if (destination.is_cpu()) return download(destination, source);
  if (destination.device() == source.device()) return copy_on_device(destination, source);
  copy_through_host(destination, source);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("copy_", copy);
  table.add("_local_scalar_dense", item);
}

}  // namespace ocl::aten
