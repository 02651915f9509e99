#include "kernels/indexing/indexing.h"
#include "kernels/spatial/pooling.h"
#include "torch/ops/indexing/scatter_order.h"
#include "torch/ops/layers.h"

// Fractional pooling and unpooling: values go to the places in a plane that indices name.
namespace ocl::aten {
namespace {

using namespace at::meta;

using Scatter = void (*)(const char*, const View&, const kernels::Indexing&, const View&);

Tensor scatter_in_planes(const char* name, Scatter scatter, const Tensor& values,
                         const Tensor& indices, IntArrayRef plane) {
  const int64_t first = values.dim() - std::ssize(plane);
  TORCH_CHECK(indices.scalar_type() == at::kLong,
              "elements in indices should be type int64 but got: ", indices.scalar_type());
  TORCH_CHECK(first == 1 || first == 2, "Input to ", name, plane.size(), "d should be a ",
              plane.size() + 1, "d or ", plane.size() + 2, "d Tensor, but got a tensor with ",
              values.dim(), " dimensions.");
  TORCH_CHECK(values.sizes() == indices.sizes(),
              "Expected shape of indices to be same as that of the input tensor (", values.sizes(),
              ") but got indices tensor with shape: ", indices.sizes());
  TORCH_CHECK(c10::multiply_integers(values.sizes().slice(1)) > 0, name,
              ": Expected input to have non-zero size for non-batch dimensions, but got ",
              values.sizes());
  at::DimVector sizes(values.sizes().slice(0, first));
  sizes.append(plane.begin(), plane.end());
  Tensor out = at::empty(sizes, laid_out_as(values, std::ssize(plane))).zero_();
  kernels::Indexing indexing = {dims(values.sizes()),
                                Dims(values.dim(), kernels::Indexing::kNone),
                                {{static_cast<size_t>(first), view(indices)}}};
  for (int64_t dim = 0; dim < first; ++dim) indexing.followed[dim] = dim;
  scatter(name, view(out.flatten(first)), ordered_if_asked(indexing), view(values));
  return out;
}

Tensor unpool2d(const Tensor& self, const Tensor& indices, IntArrayRef plane) {
  TORCH_CHECK(plane.size() == 2,
              "There should be exactly two elements (height, width) in output_size, but got ",
              plane.size(), " elements.");
  return scatter_in_planes("max_unpooling", kernels::scatter, self, indices, plane);
}

Tensor unpool3d(const Tensor& self, const Tensor& indices, IntArrayRef plane, IntArrayRef stride,
                IntArrayRef padding) {
  TORCH_CHECK(plane.size() == 3 && stride.size() == 3 && padding.size() == 3,
              "There should be exactly three elements (depth, height, width) in each of "
              "output_size, stride and padding");
  TORCH_CHECK(std::ranges::min(stride) > 0,
              "strides should be greater than zero, but got stride: ", stride);
  return scatter_in_planes("max_unpooling", kernels::scatter, self, indices, plane);
}

void fractional_pool(const Tensor& out, const Tensor& indices, const Tensor& self, IntArrayRef size,
                     IntArrayRef /*plane*/, const Tensor& samples) {
  const int64_t rank = std::ssize(size);
  const bool is_batch = self.dim() == rank + 2;
  require_floats(self);
  TORCH_CHECK(samples.scalar_type() == self.scalar_type(),
              "Expect _random_samples to have the same dtype as input");
  const int64_t images = is_batch ? self.size(0) : 1;
  TORCH_CHECK(samples.dim() == 3 && samples.size(0) >= images &&
                  samples.size(1) == self.size(-rank - 1) && samples.size(2) == rank,
              "Expect _random_samples to have size (batch, channels, ", rank, "), got ",
              samples.sizes());
  SmallVector<View, 3> phases;
  for (int64_t d = 0; d < rank; ++d) {
    // In two dimensions the width's sample comes first.
    const Tensor chosen = samples.select(2, rank == 2 ? 1 - d : d);
    View phase = view(is_batch ? chosen.slice(0, 0, images) : chosen[0]);
    while (std::ssize(phase.sizes) < self.dim()) phase = phase.unsqueeze(phase.rank());
    phases.push_back(phase);
  }
  kernels::fractional_max_pool(dims(size), view(out), view(indices), view(self), phases);
}

Tensor fractional_pool_backward(const Tensor& grad, const Tensor& self, IntArrayRef size,
                                IntArrayRef /*plane*/, const Tensor& indices) {
  TORCH_CHECK(self.dim() == grad.dim() && self.dim() > std::ssize(size),
              "Expected the gradient to have the input's dimensions");
  return scatter_in_planes("fractional_max_pool", kernels::scatter_add, grad, indices,
                           self.sizes().slice(self.dim() - size.size()));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<unpool2d>(table, "max_unpool2d");
  add_with_out_form<unpool3d>(table, "max_unpool3d");
  table.structured<structured_fractional_max_pool2d>("fractional_max_pool2d", fractional_pool);
  table.structured<structured_fractional_max_pool3d>("fractional_max_pool3d", fractional_pool);
  add_with_out_form<fractional_pool_backward>(table, "fractional_max_pool2d_backward");
  add_with_out_form<fractional_pool_backward>(table, "fractional_max_pool3d_backward");
}

}  // namespace ocl::aten
