#include <ATen/EmptyTensor.h>
#include <ATen/native/RangeUtils.h>
#include <ATen/native/TensorFactories.h>

#include "kernels/pointwise/complex.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/pointwise/spaced.h"
#include "torch/device/guard.h"
#include "torch/device/transfer.h"
#include "torch/ops/composed.h"

namespace ocl::aten {
namespace {

Tensor& fill(Tensor& self, const Scalar& value) {
  kernels::fill(view(self), number_for(value, self.scalar_type()));
  return self;
}

Tensor& fill_from_tensor(Tensor& self, const Tensor& value) {
  TORCH_CHECK(value.dim() == 0, "fill_ only supports 0-dimension value tensor but got tensor with ",
              value.dim(), " dimensions.");
  if (value.device() != self.device()) return fill(self, value.item());
  copy_elements(self, self.is_alias_of(value) ? value.clone() : value);
  return self;
}

Tensor& zero(Tensor& self) {
  kernels::fill(raw_view(self), 0);
  return self;
}

bool is_whole(Number value) {
  return std::abs(value.as_double()) < 0x1p53 && std::trunc(value.as_double()) == value.as_double();
}

Tensor& count_up(Tensor& out, int64_t size, const Scalar& start, const Scalar& step) {
  const DType dtype = dtype_of(out.scalar_type());
  require<Unsupported>(dtype != DType::Bool, "there is no range of bools");
  if (out.numel() != size) at::native::resize_output(out, {size});
  // Whole steps are counted exactly, so that a float32 range is right beyond 2^24 too.
  const bool counts = is_integer(dtype) || (is_whole(number(start)) && is_whole(number(step)));
  const DType counter = counts ? DType::I64 : compute_type(dtype);
  kernels::arange(view(out), number(start).to(counter), number(step).to(counter));
  return out;
}

Tensor& arange(const Scalar& start, const Scalar& end, const Scalar& step, Tensor& out) {
  const int64_t size = out.scalar_type() == at::kLong
                           ? at::native::compute_arange_size<int64_t>(start, end, step)
                           : at::native::compute_arange_size<double>(start, end, step);
  return count_up(out, size, start, step);
}

// It includes its end.
Tensor& range(const Scalar& start, const Scalar& end, const Scalar& step, Tensor& out) {
  at::native::compute_arange_size<double>(start, end, step);  // for its checks
  const auto read = [&](const Scalar& it) {
    return out.is_floating_point() ? it.toDouble() : std::trunc(it.toDouble());
  };
  TORCH_CHECK(read(step) != 0, "step must be nonzero");
  return count_up(out, static_cast<int64_t>((read(end) - read(start)) / read(step) + 1), start,
                  step);
}

View room_for(Tensor& out, int64_t count) {
  TORCH_CHECK(count >= 0, "number of steps must be non-negative");
  dtype_of(out.scalar_type());
  if (out.numel() != count) out.resize_({count});
  at::assert_no_internal_overlap(out);
  return view(out);
}

Tensor& spaced(Tensor& out, double first, double last, int64_t count, std::optional<double> base) {
  kernels::spaced(room_for(out, count), first, last, base);
  return out;
}

// Each part is spaced on its own.
Tensor& spaced_complex(Tensor& out, const Scalar& start, const Scalar& end, int64_t count) {
  const c10::complex<double> first = start.toComplexDouble();
  const c10::complex<double> last = end.toComplexDouble();
  const View all = room_for(out, count);
  kernels::spaced(kernels::real_parts(all), first.real(), last.real(), std::nullopt);
  kernels::spaced(kernels::imaginary_parts(all), first.imag(), last.imag(), std::nullopt);
  return out;
}

Tensor& linspace(const Scalar& start, const Scalar& end, int64_t count, Tensor& out) {
  if (out.is_complex()) return spaced_complex(out, start, end, count);
  const auto bound = [&](const Scalar& it) {
    return (out.is_floating_point() ? number(it) : number_for(it, out.scalar_type())).as_double();
  };
  return spaced(out, bound(start), bound(end), count, std::nullopt);
}

Tensor& logspace(const Scalar& start, const Scalar& end, int64_t count, double base, Tensor& out) {
  if (out.is_complex()) {
    const View all = view(spaced_complex(out, start, end, count));
    const DType dtype = compute_type(all.dtype);
    kernels::elementwise("pow", ir::pow, dtype, all, {operand(base, dtype), kernels::read(all)});
    return out;
  }
  const auto bound = [&](const Scalar& it) {
    return out.is_floating_point() ? number(it).as_double() : std::trunc(number(it).as_double());
  };
  return spaced(out, bound(start), bound(end), count, base);
}

Tensor& eye(int64_t rows, int64_t columns, Tensor& out) {
  TORCH_CHECK(rows >= 0, "n must be greater or equal to 0, got ", rows);
  TORCH_CHECK(columns >= 0, "m must be greater or equal to 0, got ", columns);
  out.resize_({rows, columns}).zero_().diagonal().fill_(1);
  return out;
}

// Zeros without memory, for which PyTorch answers before any kernel is called.
Tensor efficient_zeros(IntArrayRef sizes, std::optional<ScalarType> dtype,
                       std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                       std::optional<bool> /*pinned*/) {
  at::native::ZeroTensorAllocator allocator(resolve(device.value_or(kOcl)));
  const c10::DispatchKeySet keys({c10::DispatchKey::PrivateUse1, c10::DispatchKey::ZeroTensor});
  return at::detail::empty_generic(sizes, &allocator, keys, c10::dtype_or_default(dtype),
                                   std::nullopt);
}

Tensor& narrow_copy(const Tensor& self, int64_t dim, int64_t start, int64_t length, Tensor& out) {
  return deliver(out, self.narrow(dim, start, length).contiguous());
}

Tensor& square_eye(int64_t size, Tensor& out) { return eye(size, size, out); }

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("fill_.Scalar", fill);
  table.add("fill_.Tensor", fill_from_tensor);
  table.add("zero_", zero);
  table.add("arange.start_out", arange);
  table.add("range.out", range);
  table.add("linspace.out", linspace);
  table.add("logspace.out", logspace);
  table.add("_efficientzerotensor", efficient_zeros);
  table.add("narrow_copy.out", narrow_copy);
  table.add("eye.out", square_eye);
  table.add("eye.m_out", eye);
}

}  // namespace ocl::aten
