#include <ATen/native/RangeUtils.h>

#include "kernels/elementwise.h"
#include "torch/device/transfer.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

Tensor& fill(Tensor& self, const Scalar& value) {
  if (self.is_complex()) {
    copy_elements(self, at::scalar_tensor(value, self.scalar_type()));
  } else {
    kernels::fill(view(self), number_for(value, self.scalar_type()));
  }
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

Tensor& arange(const Scalar& start, const Scalar& end, const Scalar& step, Tensor& out) {
  const DType dtype = dtype_of(out.scalar_type());
  require<Unsupported>(dtype != DType::Bool, "there is no range of bools");
  const int64_t size = dtype == DType::I64
                           ? at::native::compute_arange_size<int64_t>(start, end, step)
                           : at::native::compute_arange_size<double>(start, end, step);
  if (out.numel() != size) at::native::resize_output(out, {size});
  // Whole steps are counted exactly, so that a float32 range is right beyond 2^24 too.
  const bool counts = is_integer(dtype) || (is_whole(number(start)) && is_whole(number(step)));
  const DType counter = counts ? DType::I64 : compute_type(dtype);
  kernels::arange(view(out), number(start).to(counter), number(step).to(counter));
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("fill_.Scalar", fill);
  table.add("fill_.Tensor", fill_from_tensor);
  table.add("zero_", zero);
  table.add("arange.start_out", arange);
}

}  // namespace ocl::aten
