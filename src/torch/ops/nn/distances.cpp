#include "kernels/nn/distances.h"

#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

// The shape of the distances between the rows of `a` and those of `b`.
at::DimVector checked_shape(const Tensor& a, const Tensor& b, double p) {
  dtype_of(a.scalar_type());
  TORCH_CHECK(a.dim() >= 2 && b.dim() >= 2, "cdist only supports at least 2D tensors, but got ",
              a.dim(), "D and ", b.dim(), "D");
  TORCH_CHECK(a.size(-1) == b.size(-1),
              "X1 and X2 must have the same number of columns. X1: ", a.size(-1),
              " X2: ", b.size(-1));
  TORCH_CHECK(a.is_floating_point(),
              "cdist only supports floating-point dtypes, X1 got: ", a.scalar_type());
  check_same_dtype("cdist", a, b);
  TORCH_CHECK(p >= 0, "cdist only supports non-negative p values");
  at::DimVector shape =
      at::infer_size_dimvector(a.sizes().slice(0, a.dim() - 2), b.sizes().slice(0, b.dim() - 2));
  shape.append({a.size(-2), b.size(-2)});
  return shape;
}

void check_saved(const Tensor& gradient, const Tensor& distances, const Tensor& points,
                 IntArrayRef shape) {
  for (const Tensor* tensor : {&gradient, &distances}) {
    TORCH_CHECK(tensor->sizes() == shape, "Expected distances and their gradient of size ", shape,
                ", but got ", tensor->sizes());
    check_same_dtype("the gradient of distances", *tensor, points);
  }
}

// PyTorch has already taken the cases that the mode gives to a matrix product.
Tensor cdist(const Tensor& a, const Tensor& b, double p, std::optional<int64_t> mode) {
  TORCH_CHECK(mode.value_or(0) >= 0 && mode.value_or(0) <= 2,
              "possible modes: 0, 1, 2, but was: ", mode.value_or(0));
  Tensor out = allocate(checked_shape(a, b, p), a.options());
  kernels::distances(view(out), view(a), view(b), p);
  return out;
}

Tensor cdist_backward(const Tensor& gradient, const Tensor& a, const Tensor& b, double p,
                      const Tensor& distances) {
  at::DimVector shape = checked_shape(a, b, p);
  check_saved(gradient, distances, a, shape);
  shape.back() = a.size(-1);
  Tensor out = allocate(shape, a.options());
  kernels::distances_gradient(view(out), view(gradient), view(distances), view(a), view(b), p);
  return out;
}

int64_t checked_pairs(const Tensor& points, double p) {
  TORCH_CHECK(points.dim() == 2, "pdist only supports 2D tensors, got: ", points.dim(), "D");
  checked_shape(points, points, p);
  return points.size(0) * (points.size(0) - 1) / 2;
}

Tensor pdist(const Tensor& points, double p) {
  Tensor out = allocate({checked_pairs(points, p)}, points.options());
  kernels::pair_distances(view(out), view(points), p);
  return out;
}

Tensor pdist_backward(const Tensor& gradient, const Tensor& points, double p,
                      const Tensor& distances) {
  check_saved(gradient, distances, points, checked_pairs(points, p));
  Tensor out = allocate(points.sizes(), points.options());
  kernels::pair_distances_gradient(view(out), view(gradient), view(distances), view(points), p);
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_cdist_forward", cdist);
  table.add("_cdist_backward", cdist_backward);
  table.add("_pdist_forward", pdist);
  table.add("_pdist_backward", pdist_backward);
}

}  // namespace ocl::aten
