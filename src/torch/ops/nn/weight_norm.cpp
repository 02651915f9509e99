#include "torch/ops/layers.h"

// weight = direction * length / norm(direction), with a norm for each slice along `dim`.
namespace ocl::aten {
namespace {

Tensor sum_slices(const Tensor& tensor, int64_t dim) {
  at::DimVector sizes(tensor.dim(), 1);
  sizes[wrap_dim(dim, tensor)] = tensor.size(dim);
  return tensor.sum_to_size(sizes);
}

std::tuple<Tensor, Tensor> weight_norm(const Tensor& direction, const Tensor& length, int64_t dim) {
  require_floats(direction);
  const Tensor norms = sum_slices(direction.to(compute_options(direction)).square(), dim).sqrt_();
  Tensor weight = at::empty(direction.sizes(), direction.options());
  at::mul_outf(direction, length.reshape_as(norms) / norms, weight);
  return {weight, norms.view_as(length)};
}

std::tuple<Tensor, Tensor> weight_norm_backward(const Tensor& grad, const Tensor& direction,
                                                const Tensor& length, const Tensor& saved_norms,
                                                int64_t dim) {
  const Tensor products = sum_slices(grad.to(compute_options(grad)) * direction, dim);
  const Tensor norms = saved_norms.reshape_as(products);
  const Tensor grad_length = products / norms;
  const Tensor across = at::addcmul(grad, direction, grad_length / norms, -1);
  return {across.mul_(length.reshape_as(norms) / norms).to(direction.options()),
          grad_length.view_as(length).to(length.options())};
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_weight_norm_interface", weight_norm);
  table.add("_weight_norm_interface_backward", weight_norm_backward);
}

}  // namespace ocl::aten
