#include "kernels/spatial/pooling.h"

#include <ATen/native/Pool.h>

#include "torch/ops/layers.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::Pooling;
using Divisor = std::optional<int64_t>;

// One value stands for every dimension.
Dims for_each_dim(IntArrayRef values, size_t rank) {
  return values.size() == 1 ? Dims(rank, values[0]) : dims(values);
}

Pooling windows(size_t rank, IntArrayRef size, IntArrayRef stride, IntArrayRef padding,
                IntArrayRef dilation, bool counts_padding = true, Divisor divisor = {}) {
  return {for_each_dim(size, rank),
          for_each_dim(stride.empty() ? size : stride, rank),
          for_each_dim(padding, rank),
          for_each_dim(dilation, rank),
          false,
          counts_padding,
          divisor};
}

template <size_t kRank>
void max_pool(const Tensor& out, const Tensor& indices, const Tensor& self, IntArrayRef size,
              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool /*ceil_mode*/) {
  kernels::max_pool(windows(kRank, size, stride, padding, dilation), view(out), view(indices),
                    view(self));
}

template <size_t kRank>
void max_pool_backward(const Tensor& grad_in, const Tensor& grad_out, const Tensor& /*self*/,
                       IntArrayRef size, IntArrayRef stride, IntArrayRef padding,
                       IntArrayRef dilation, bool /*ceil_mode*/, const Tensor& indices) {
  kernels::max_pool_backward(windows(kRank, size, stride, padding, dilation), view(grad_in),
                             view(grad_out), view(indices));
}

template <size_t kRank>
void average_pool(const Tensor& out, const Tensor& self, IntArrayRef size, IntArrayRef stride,
                  IntArrayRef padding, bool /*ceil_mode*/, bool counts_padding, Divisor divisor) {
  kernels::average_pool(windows(kRank, size, stride, padding, 1, counts_padding, divisor),
                        view(out), view(self));
}

template <size_t kRank>
void average_pool_backward(const Tensor& grad_in, const Tensor& grad_out, const Tensor& /*self*/,
                           IntArrayRef size, IntArrayRef stride, IntArrayRef padding,
                           bool /*ceil_mode*/, bool counts_padding, Divisor divisor) {
  kernels::average_pool_backward(windows(kRank, size, stride, padding, 1, counts_padding, divisor),
                                 view(grad_in), view(grad_out));
}

template <size_t kRank>
void adaptive_max_pool(const Tensor& out, const Tensor& indices, const Tensor& self,
                       IntArrayRef /*size*/) {
  kernels::max_pool(Pooling::adaptive(kRank), view(out), view(indices), view(self));
}

template <size_t kRank>
void adaptive_max_pool_backward(const Tensor& grad_in, const Tensor& grad_out,
                                const Tensor& /*self*/, const Tensor& indices) {
  kernels::max_pool_backward(Pooling::adaptive(kRank), view(grad_in), view(grad_out),
                             view(indices));
}

void check_planes(const Tensor& self, int64_t rank) {
  TORCH_CHECK(self.dim() == rank + 1 || self.dim() == rank + 2, "adaptive_avg_pool", rank,
              "d(): Expected ", rank + 1, "D or ", rank + 2, "D tensor, but got ", self.sizes());
  for (int64_t dim = self.dim() - rank; dim < self.dim(); ++dim) {
    TORCH_CHECK(self.size(dim) > 0, "adaptive_avg_pool", rank,
                "d(): Expected input to have non-zero size for non-batch dimensions, but input has "
                "sizes ",
                self.sizes());
  }
}

at::DimVector with_plane(const Tensor& self, IntArrayRef plane) {
  at::DimVector sizes(self.sizes());
  std::ranges::copy(plane, sizes.end() - plane.size());
  return sizes;
}

at::DimVector max_pool3d_sizes(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                               IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  for (const IntArrayRef values : {size, stride.empty() ? size : stride, padding, dilation}) {
    TORCH_CHECK(
        values.size() == 1 || values.size() == 3,
        "max_pool3d: kernel_size, stride, padding and dilation must each either be a single "
        "int, or a tuple of three ints");
  }
  TORCH_CHECK(self.dim() == 4 || self.dim() == 5,
              "non-empty 4D or 5D (batch mode) tensor expected for input");
  const Pooling pooling = windows(3, size, stride, padding, dilation);
  at::DimVector plane;
  for (int64_t d = 0; d < 3; ++d) {
    plane.push_back(at::native::pooling_output_shape(self.size(d - 3), pooling.size[d],
                                                     pooling.padding[d], pooling.stride[d],
                                                     pooling.dilation[d], ceil_mode));
  }
  if (c10::multiply_integers(self.sizes().slice(self.dim() - 4)) == 0) {
    // The CPU refuses it, in words that differ between releases.
    at::max_pool3d_with_indices(at::empty(self.sizes()), size, stride, padding, dilation,
                                ceil_mode);
    TORCH_CHECK(false, "max_pool3d: the input is empty: ", self.sizes());
  }
  for (int64_t d = 0; d < 3; ++d) {
    TORCH_CHECK(pooling.size[d] > 0, "kernel size should be greater than zero, but got ", size);
    TORCH_CHECK(pooling.dilation[d] > 0, "dilation should be greater than zero, but got ",
                dilation);
    TORCH_CHECK(pooling.stride[d] > 0, "stride should be greater than zero, but got ", stride);
    TORCH_CHECK(pooling.padding[d] <= pooling.size[d] / 2,
                "pad should be smaller than or equal to half of kernel size");
    TORCH_CHECK(plane[d] > 0, "Given input size: ", self.sizes(), ". Output size is too small");
  }
  return with_plane(self, plane);
}

struct MaxPool3dMeta : at::impl::MetaBase {
  void meta(const Tensor& self, IntArrayRef size, IntArrayRef stride, IntArrayRef padding,
            IntArrayRef dilation, bool ceil_mode) {
    const at::DimVector sizes = max_pool3d_sizes(self, size, stride, padding, dilation, ceil_mode);
    set_output_raw_strided(0, sizes, {}, laid_out_as(self, 3));
    set_output_raw_strided(1, sizes, {}, laid_out_as(self, 3).dtype(at::kLong));
  }
};

struct MaxPool3dBackwardMeta : at::impl::MetaBase {
  void meta(const Tensor& grad, const Tensor& self, IntArrayRef size, IntArrayRef stride,
            IntArrayRef padding, IntArrayRef dilation, bool ceil_mode, const Tensor& indices) {
    check_gradient(grad, max_pool3d_sizes(self, size, stride, padding, dilation, ceil_mode), self);
    check_gradient(grad, indices.sizes(), self);
    set_output_raw_strided(0, self.sizes(), {}, laid_out_as(self, 3));
  }
};

template <int64_t kRank>
struct AdaptiveAverageMeta : at::impl::MetaBase {
  void meta(const Tensor& self, IntArrayRef size) {
    check_planes(self, kRank);
    TORCH_CHECK(size.size() == kRank, "adaptive_avg_pool", kRank, "d: output_size must be ", kRank);
    set_output_raw_strided(0, with_plane(self, size), {}, laid_out_as(self, kRank));
  }
};

template <int64_t kRank>
struct AdaptiveAverageBackwardMeta : at::impl::MetaBase {
  void meta(const Tensor& grad, const Tensor& self) {
    check_planes(grad, kRank);
    check_planes(self, kRank);
    TORCH_CHECK(grad.dim() == kRank + 1 || grad.size(1) > 0, "adaptive_avg_pool", kRank,
                "d_backward(): Expected grad_output to have non-zero size for non-batch "
                "dimensions, but grad_output has sizes ",
                grad.sizes());
    check_gradient(grad, with_plane(self, grad.sizes().slice(grad.dim() - kRank)), self);
    set_output_raw_strided(0, self.sizes(), {}, laid_out_as(self, kRank));
  }
};

template <size_t kRank>
void adaptive_average_pool(const Tensor& out, const Tensor& self, IntArrayRef /*size*/) {
  kernels::average_pool(Pooling::adaptive(kRank), view(out), view(self));
}

template <size_t kRank>
void adaptive_average_pool_backward(const Tensor& grad_in, const Tensor& grad_out,
                                    const Tensor& /*self*/) {
  kernels::average_pool_backward(Pooling::adaptive(kRank), view(grad_in), view(grad_out));
}

// The public operators, whose out= forms PyTorch does not derive from the private ones'.
Tensor& adaptive_average_pool2d_out(const Tensor& self, IntArrayRef size, Tensor& out) {
  return deliver(out, at::_adaptive_avg_pool2d(self, size));
}

Tensor& adaptive_average_pool3d_out(const Tensor& self, IntArrayRef size, Tensor& out) {
  return deliver(out, at::_adaptive_avg_pool3d(self, size));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_max_pool2d_with_indices>("max_pool2d_with_indices", max_pool<2>);
  table.structured<structured_max_pool2d_with_indices_backward>("max_pool2d_with_indices_backward",
                                                                max_pool_backward<2>);
  table.structured<MaxPool3dMeta>("max_pool3d_with_indices", max_pool<3>);
  table.structured<MaxPool3dBackwardMeta>("max_pool3d_with_indices_backward", max_pool_backward<3>);
  table.structured<structured_avg_pool2d>("avg_pool2d", average_pool<2>);
  table.structured<structured_avg_pool2d_backward>("avg_pool2d_backward", average_pool_backward<2>);
  table.structured<structured_avg_pool3d>("avg_pool3d", average_pool<3>);
  table.structured<structured_avg_pool3d_backward>("avg_pool3d_backward", average_pool_backward<3>);
  table.structured<structured_adaptive_max_pool2d>("adaptive_max_pool2d", adaptive_max_pool<2>);
  table.structured<structured_adaptive_max_pool2d_backward>("adaptive_max_pool2d_backward",
                                                            adaptive_max_pool_backward<2>);
  table.structured<structured_adaptive_max_pool3d>("adaptive_max_pool3d", adaptive_max_pool<3>);
  table.structured<structured_adaptive_max_pool3d_backward>("adaptive_max_pool3d_backward",
                                                            adaptive_max_pool_backward<3>);
  table.structured<AdaptiveAverageMeta<2>>("_adaptive_avg_pool2d", adaptive_average_pool<2>);
  table.structured<AdaptiveAverageBackwardMeta<2>>("_adaptive_avg_pool2d_backward",
                                                   adaptive_average_pool_backward<2>);
  table.structured<AdaptiveAverageMeta<3>>("_adaptive_avg_pool3d", adaptive_average_pool<3>);
  table.structured<AdaptiveAverageBackwardMeta<3>>("_adaptive_avg_pool3d_backward",
                                                   adaptive_average_pool_backward<3>);
  table.add("adaptive_avg_pool2d.out", adaptive_average_pool2d_out);
  table.add("adaptive_avg_pool3d.out", adaptive_average_pool3d_out);
}

}  // namespace ocl::aten
