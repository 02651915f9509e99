#include "kernels/spatial/detection.h"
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

kernels::Regions regions(const Tensor& images, const Tensor& boxes, double scale, int64_t samples,
                         bool is_aligned) {
  TORCH_CHECK(images.dim() == 4, "roi_align: Expected a 4D input, but got ", images.sizes());
  TORCH_CHECK(boxes.dim() == 2 && boxes.size(1) == 5, "rois must have shape as Tensor[K, 5]");
  TORCH_CHECK(boxes.device() == images.device(), "Expected all tensors to be on the same device");
  require_floats(images);
  require_floats(boxes);
  return {view(boxes), scale, samples, is_aligned};
}

Tensor roi_align(const Tensor& images, const Tensor& boxes, double scale, int64_t rows,
                 int64_t columns, int64_t samples, bool is_aligned) {
  const kernels::Regions chosen = regions(images, boxes, scale, samples, is_aligned);
  Tensor out = at::empty({boxes.size(0), images.size(1), rows, columns}, images.options());
  if (images.size(2) == 0 || images.size(3) == 0) return out.zero_();
  kernels::align_regions(chosen, view(out), view(images));
  return out;
}

Tensor roi_align_backward(const Tensor& grad, const Tensor& boxes, double scale, int64_t rows,
                          int64_t columns, int64_t images, int64_t channels, int64_t height,
                          int64_t width, int64_t samples, bool is_aligned) {
  require_any_order();
  const kernels::Regions chosen = regions(grad, boxes, scale, samples, is_aligned);
  check_gradient(grad, {boxes.size(0), channels, rows, columns}, grad);
  const Tensor sums = at::zeros({images, channels, height, width}, compute_options(grad));
  if (sums.numel() > 0) kernels::align_regions_backward(chosen, view(sums), view(grad));
  return sums.to(grad.options());
}

template <class Result, class... Args>
void add(torch::Library& library, const char* name, Result (*kernel)(Args...)) {
  library.impl(name, [name, kernel](Args... arguments) {
    const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
    return Guarded<Result, Args...>(op, kernel)(arguments...);
  });
}

}  // namespace

TORCH_LIBRARY_IMPL(torchvision, PrivateUse1, library) {
  add(library, "torchvision::nms", nms);
  add(library, "torchvision::roi_align", roi_align);
  add(library, "torchvision::_roi_align_backward", roi_align_backward);
}

}  // namespace ocl::aten
