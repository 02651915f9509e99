#include "kernels/pooling.h"

#include "torch/dispatch/table.h"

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

void max_pool(const Tensor& out, const Tensor& indices, const Tensor& self, IntArrayRef size,
              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool /*ceil_mode*/) {
  kernels::max_pool(windows(2, size, stride, padding, dilation), view(out), view(indices),
                    view(self));
}

void max_pool_backward(const Tensor& grad_in, const Tensor& grad_out, const Tensor& /*self*/,
                       IntArrayRef size, IntArrayRef stride, IntArrayRef padding,
                       IntArrayRef dilation, bool /*ceil_mode*/, const Tensor& indices) {
  kernels::max_pool_backward(windows(2, size, stride, padding, dilation), view(grad_in),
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

void adaptive_max_pool(const Tensor& out, const Tensor& indices, const Tensor& self,
                       IntArrayRef /*size*/) {
  kernels::max_pool(Pooling::adaptive(2), view(out), view(indices), view(self));
}

void adaptive_max_pool_backward(const Tensor& grad_in, const Tensor& grad_out,
                                const Tensor& /*self*/, const Tensor& indices) {
  kernels::max_pool_backward(Pooling::adaptive(2), view(grad_in), view(grad_out), view(indices));
}

void check_planes(const Tensor& self) {
  TORCH_CHECK((self.dim() == 3 || self.dim() == 4) && self.size(-1) > 0 && self.size(-2) > 0,
              "adaptive_avg_pool2d(): Expected a 3D or 4D tensor with non-empty planes, but got ",
              self.sizes());
}

struct AdaptiveAverageMeta : at::impl::MetaBase {
  void meta(const Tensor& self, IntArrayRef size) {
    check_planes(self);
    TORCH_CHECK(size.size() == 2, "adaptive_avg_pool2d: output_size must be 2");
    at::DimVector sizes(self.sizes());
    std::ranges::copy(size, sizes.end() - 2);
    set_output_raw_strided(0, sizes, {},
                           self.options().memory_format(self.suggest_memory_format()));
  }
};

struct AdaptiveAverageBackwardMeta : at::impl::MetaBase {
  void meta(const Tensor& grad_out, const Tensor& self) {
    check_planes(grad_out);
    TORCH_CHECK(grad_out.dim() == self.dim(),
                "Expected the gradient to have the input's dimensions");
    set_output_raw_strided(0, self.sizes(), {},
                           self.options().memory_format(self.suggest_memory_format()));
  }
};

void adaptive_average_pool(const Tensor& out, const Tensor& self, IntArrayRef /*size*/) {
  kernels::average_pool(Pooling::adaptive(2), view(out), view(self));
}

void adaptive_average_pool_backward(const Tensor& grad_in, const Tensor& grad_out,
                                    const Tensor& /*self*/) {
  kernels::average_pool_backward(Pooling::adaptive(2), view(grad_in), view(grad_out));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_max_pool2d_with_indices>("max_pool2d_with_indices", max_pool);
  table.structured<structured_max_pool2d_with_indices_backward>("max_pool2d_with_indices_backward",
                                                                max_pool_backward);
  table.structured<structured_avg_pool2d>("avg_pool2d", average_pool<2>);
  table.structured<structured_avg_pool2d_backward>("avg_pool2d_backward", average_pool_backward<2>);
  table.structured<structured_avg_pool3d>("avg_pool3d", average_pool<3>);
  table.structured<structured_avg_pool3d_backward>("avg_pool3d_backward", average_pool_backward<3>);
  table.structured<structured_adaptive_max_pool2d>("adaptive_max_pool2d", adaptive_max_pool);
  table.structured<structured_adaptive_max_pool2d_backward>("adaptive_max_pool2d_backward",
                                                            adaptive_max_pool_backward);
  table.structured<AdaptiveAverageMeta>("_adaptive_avg_pool2d", adaptive_average_pool);
  table.structured<AdaptiveAverageBackwardMeta>("_adaptive_avg_pool2d_backward",
                                                adaptive_average_pool_backward);
}

}  // namespace ocl::aten
