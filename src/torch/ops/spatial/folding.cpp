#include <ATen/native/im2col_shape_check.h>

#include "kernels/spatial/pooling.h"
#include "torch/device/memory.h"
#include "torch/ops/layers.h"

// Operators that regroup the elements of images.
namespace ocl::aten {
namespace {

using kernels::Pooling;

Pooling sliding(IntArrayRef size, IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  TORCH_CHECK(size.size() == 2 && dilation.size() == 2 && padding.size() == 2 && stride.size() == 2,
              "It is expected that kernel_size, dilation, padding and stride each have size 2");
  return {dims(size), dims(stride), dims(padding), dims(dilation)};
}

int64_t window_count(const Pooling& pooling, IntArrayRef plane, size_t d) {
  const int64_t span = (pooling.size[d] - 1) * pooling.dilation[d] + 1;
  return (plane[d] + 2 * pooling.padding[d] - span) / pooling.stride[d] + 1;
}

// From (..., channel * window's rows * window's columns, windows).
View as_windows(const Tensor& columns, const Pooling& pooling, IntArrayRef plane) {
  const size_t first = columns.dim() - 2;
  return view(columns)
      .unflatten(first + 1, window_count(pooling, plane, 0))
      .unflatten(first, columns.size(-2) / product(pooling.size))
      .unflatten(first + 1, pooling.size[0])
      .transposed(first + 1, first + 3)
      .transposed(first + 2, first + 4);
}

Tensor unfold(const Tensor& self, IntArrayRef size, IntArrayRef dilation, IntArrayRef padding,
              IntArrayRef stride) {
  const Pooling pooling = sliding(size, dilation, padding, stride);
  at::native::im2col_shape_check(self, {}, size[0], size[1], dilation[0], dilation[1], padding[0],
                                 padding[1], stride[0], stride[1]);
  const IntArrayRef plane = self.sizes().slice(self.dim() - 2);
  at::DimVector sizes(self.sizes().slice(0, self.dim() - 2));
  sizes.back() *= size[0] * size[1];
  sizes.push_back(window_count(pooling, plane, 0) * window_count(pooling, plane, 1));
  Tensor out = allocate(sizes, self.options());
  kernels::copy_windows(pooling, as_windows(out, pooling, plane), view(self));
  return out;
}

Tensor fold(const Tensor& self, IntArrayRef plane, IntArrayRef size, IntArrayRef dilation,
            IntArrayRef padding, IntArrayRef stride) {
  const Pooling pooling = sliding(size, dilation, padding, stride);
  TORCH_CHECK(plane.size() == 2, "It is expected output_size equals to 2, but got size ",
              plane.size());
  at::native::col2im_shape_check(self, {}, plane[0], plane[1], size[0], size[1], dilation[0],
                                 dilation[1], padding[0], padding[1], stride[0], stride[1]);
  at::DimVector sizes(self.sizes().slice(0, self.dim() - 1));
  sizes.back() /= size[0] * size[1];
  sizes.append(plane.begin(), plane.end());
  Tensor out = allocate(sizes, self.options());
  kernels::add_windows(pooling, view(out), as_windows(self, pooling, plane));
  return out;
}

Tensor unfold_backward(const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t size,
                       int64_t step) {
  TORCH_CHECK_VALUE(step > 0, "step is ", step, " but must be > 0");
  Tensor out = allocate(sizes, grad.options());
  check_gradient(grad, out.unfold(dim, size, step).sizes(), out);
  const size_t along = wrap_dim(dim, out);
  const View to = view_with_dims(out);
  const View windows = sizes.empty() ? view(grad).unsqueeze(0) : view(grad);
  kernels::add_windows({{size}, {step}, {0}, {1}}, to.transposed(along, to.rank() - 1),
                       windows.transposed(along, to.rank() - 1));
  return out;
}

Tensor shuffle_channels(const Tensor& self, int64_t groups) {
  TORCH_CHECK(self.dim() > 2,
              "channel_shuffle expects input with > 2 dims, but got input with sizes ",
              self.sizes());
  TORCH_CHECK(groups > 0,
              "Number of groups to divide channels in must be positive. Value of groups:", groups);
  TORCH_CHECK(self.size(1) % groups == 0, "Number of channels must be divisible by groups. Got ",
              self.size(1), " channels and ", groups, " groups.");
  const int64_t members = self.size(1) / groups;
  Tensor out = allocate(self.sizes(), self.options().memory_format(self.suggest_memory_format()));
  out.unflatten(1, {members, groups}).copy_(self.unflatten(1, {groups, members}).transpose(1, 2));
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<unfold>(table, "im2col");
  add_with_out_form<fold>(table, "col2im");
  table.add("unfold_backward", unfold_backward);
  table.add("channel_shuffle", shuffle_channels);
}

}  // namespace ocl::aten
