#include "kernels/losses.h"

#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::LossReduction;

// Scores are (class) or (item, class). A tensor of one value for each
// item gets a class dimension of size 1.
View per_item(const Tensor& tensor, const Tensor& scores) {
  if (tensor.numel() == 1) return view(tensor).with_layout({1}, {0});
  return view(tensor).unsqueeze(scores.dim() > 1 ? 1 : 0);
}

kernels::NllLoss describe(const Tensor& scores, const Tensor& target, const OptionalTensor& weight,
                          int64_t reduction, int64_t ignored) {
  TORCH_CHECK(target.scalar_type() == at::kLong || target.scalar_type() == at::kByte,
              "expected scalar type Long but found ", target.scalar_type());
  require<Unsupported>(scores.is_floating_point(), "the scores are not floats");
  if (weight && weight->defined()) {
    check_same_dtype("nll_loss", scores, *weight);
    TORCH_CHECK(weight->device() == scores.device(),
                "Expected all tensors to be on the same device");
  }
  const size_t class_dim = scores.dim() > 1 ? 1 : 0;
  View targets = per_item(target, scores);
  while (std::ssize(targets.sizes) < scores.dim()) targets = targets.unsqueeze(0);
  return {targets, class_dim, optional_view(weight), ignored,
          static_cast<LossReduction>(reduction)};
}

void nll_loss(const Tensor& loss, const Tensor& total_weight, const Tensor& scores,
              const Tensor& target, const OptionalTensor& weight, int64_t reduction,
              int64_t ignored) {
  kernels::nll_loss(describe(scores, target, weight, reduction, ignored), per_item(loss, scores),
                    view(total_weight), view(scores));
}

void nll_loss_backward(const Tensor& grad_scores, const Tensor& grad_loss, const Tensor& scores,
                       const Tensor& target, const OptionalTensor& weight, int64_t reduction,
                       int64_t ignored, const Tensor& total_weight) {
  kernels::nll_loss_backward(describe(scores, target, weight, reduction, ignored),
                             view(grad_scores), per_item(grad_loss, scores), view(total_weight));
}

Tensor squared_error(const Tensor& self, const Tensor& target, int64_t reduction) {
  Tensor errors = at::sub(self, target).square_();
  if (reduction == at::Reduction::None) return errors;
  return reduction == at::Reduction::Mean ? errors.mean() : errors.sum();
}

Tensor squared_error_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                              int64_t reduction) {
  const double count = reduction == at::Reduction::Mean ? static_cast<double>(self.numel()) : 1;
  return at::sub(self, target).mul_(2 / count).mul_(grad);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_nll_loss_forward>("nll_loss_forward", nll_loss);
  table.structured<structured_nll_loss_backward>("nll_loss_backward", nll_loss_backward);
  table.add("mse_loss", squared_error);
  table.add("mse_loss_backward", squared_error_backward);
}

}  // namespace ocl::aten
