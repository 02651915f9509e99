#include "kernels/spatial/nms.h"
#include "kernels/spatial/regions.h"
#include "torch/device/memory.h"
#include "torch/ops/indexing/scatter_order.h"
#include "torch/ops/layers.h"

// The dispatcher takes a kernel before its operator is defined, so torchvision may be imported
// earlier, later or never.
namespace ocl::aten {
namespace {

Tensor nms(const Tensor& boxes, const Tensor& scores, double threshold) {
  TORCH_CHECK(boxes.dim() == 2 && boxes.size(1) == 4, "boxes should have size (N, 4), got ",
              boxes.sizes());
  TORCH_CHECK(scores.dim() == 1 && scores.size(0) == boxes.size(0),
              "boxes and scores should have same number of elements in dimension 0, got ",
              boxes.sizes(), " and ", scores.sizes());
  require_floats(boxes);
  const Tensor order = std::get<1>(scores.sort(/*stable=*/true, 0, /*descending=*/true));
  const Tensor is_kept = allocate(order.sizes(), boxes.options().dtype(at::kBool));
  kernels::suppress_overlaps(view(is_kept), view(boxes.index_select(0, order)), threshold);
  return order.masked_select(is_kept);
}

using kernels::Regions;
using BinValue = Regions::BinValue;
using Pooled = std::tuple<Tensor, Tensor>;

void check_regions(const Regions& regions, const Tensor& images) {
  TORCH_CHECK(images.dim() == 4, "Expected a 4D input, but got ", images.sizes());
  TORCH_CHECK(regions.boxes.rank() == 2 && regions.boxes.sizes[1] == 5,
              "rois must have shape as Tensor[K, 5]");
  TORCH_CHECK(regions.boxes.device == view(images).device,
              "Expected all tensors to be on the same device");
  require_floats(images);
  require<Unsupported>(is_float(regions.boxes.dtype), "it has kernels for floats only");
}

std::array<int64_t, 4> pooled_sizes(const Regions& regions, int64_t channels, int64_t rows,
                                    int64_t columns) {
  const int64_t bins = regions.is_position_sensitive ? rows * columns : 1;
  TORCH_CHECK(bins > 0 && channels % bins == 0,
              "input channels must be a multiple of pooling height * pooling width");
  return {regions.boxes.sizes[0], channels / bins, rows, columns};
}

Pooled pooled(const Regions& regions, const Tensor& images, int64_t rows, int64_t columns) {
  check_regions(regions, images);
  Tensor out = at::empty(pooled_sizes(regions, images.size(1), rows, columns), images.options());
  OptionalTensor sources;
  if (regions.is_position_sensitive || regions.value == BinValue::Maximum) {
    sources = at::empty_like(out, at::kInt);
  }
  if (images.size(2) == 0 || images.size(3) == 0) {
    return {out.zero_(), sources ? sources->fill_(-1) : Tensor()};
  }
  kernels::pool_regions(regions, view(out), optional_view(sources), view(images));
  return {out, sources.value_or(Tensor())};
}

Tensor pooled_gradient(const Regions& regions, const Tensor& grad, const OptionalTensor& sources,
                       int64_t rows, int64_t columns, IntArrayRef sizes) {
  require_any_order();
  check_regions(regions, grad);
  check_gradient(grad, pooled_sizes(regions, sizes[1], rows, columns), grad);
  const Tensor sums = at::zeros(sizes, compute_options(grad));
  if (sums.numel() > 0) {
    kernels::pool_regions_backward(regions, view(sums), view(grad), optional_view(sources));
  }
  return sums.to(grad.options());
}

Tensor roi_align(const Tensor& images, const Tensor& boxes, double scale, int64_t rows,
                 int64_t columns, int64_t samples, bool is_aligned) {
  return std::get<0>(pooled({view(boxes), scale, BinValue::Bilinear, false, samples, is_aligned},
                            images, rows, columns));
}

Tensor roi_align_backward(const Tensor& grad, const Tensor& boxes, double scale, int64_t rows,
                          int64_t columns, int64_t images, int64_t channels, int64_t height,
                          int64_t width, int64_t samples, bool is_aligned) {
  return pooled_gradient({view(boxes), scale, BinValue::Bilinear, false, samples, is_aligned}, grad,
                         {}, rows, columns, {images, channels, height, width});
}

Pooled ps_roi_align(const Tensor& images, const Tensor& boxes, double scale, int64_t rows,
                    int64_t columns, int64_t samples) {
  return pooled({view(boxes), scale, BinValue::Bilinear, true, samples, true}, images, rows,
                columns);
}

Tensor ps_roi_align_backward(const Tensor& grad, const Tensor& boxes, const Tensor& /*channels*/,
                             double scale, int64_t rows, int64_t columns, int64_t samples,
                             int64_t images, int64_t channels, int64_t height, int64_t width) {
  return pooled_gradient({view(boxes), scale, BinValue::Bilinear, true, samples, true}, grad, {},
                         rows, columns, {images, channels, height, width});
}

// roi_pool takes maxima, and ps_roi_pool means.
template <BinValue kValue>
Pooled roi_pool(const Tensor& images, const Tensor& boxes, double scale, int64_t rows,
                int64_t columns) {
  return pooled({view(boxes), scale, kValue, kValue == BinValue::Mean}, images, rows, columns);
}

template <BinValue kValue>
Tensor roi_pool_backward(const Tensor& grad, const Tensor& boxes, const Tensor& sources,
                         double scale, int64_t rows, int64_t columns, int64_t images,
                         int64_t channels, int64_t height, int64_t width) {
  return pooled_gradient({view(boxes), scale, kValue, kValue == BinValue::Mean}, grad, sources,
                         rows, columns, {images, channels, height, width});
}

template <class Result, class... Args>
void add(torch::Library& library, const char* name, Result (*kernel)(Args...)) {
  library.impl(name, [name, kernel](Args... arguments) {
    const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
    const Guarded guarded(op, kSignature<Result, Args...>, erase_types(kernel));
    return Unboxed<Result, Args...>{guarded}(arguments...);
  });
}

}  // namespace

TORCH_LIBRARY_IMPL(torchvision, PrivateUse1, library) {
  add(library, "torchvision::nms", nms);
  add(library, "torchvision::roi_align", roi_align);
  add(library, "torchvision::_roi_align_backward", roi_align_backward);
  add(library, "torchvision::ps_roi_align", ps_roi_align);
  add(library, "torchvision::_ps_roi_align_backward", ps_roi_align_backward);
  add(library, "torchvision::roi_pool", roi_pool<BinValue::Maximum>);
  add(library, "torchvision::_roi_pool_backward", roi_pool_backward<BinValue::Maximum>);
  add(library, "torchvision::ps_roi_pool", roi_pool<BinValue::Mean>);
  add(library, "torchvision::_ps_roi_pool_backward", roi_pool_backward<BinValue::Mean>);
}

}  // namespace ocl::aten
