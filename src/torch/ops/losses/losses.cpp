#include "kernels/nn/losses.h"

#include "torch/ops/layers.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::LossReduction;

// Scores are (class) or (item, class, ...). A tensor of one value for each item gets a class
// dimension of size 1.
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

void check_image_targets(const Tensor& scores, const Tensor& target, const OptionalTensor& weight) {
  TORCH_CHECK(
      target.dim() == 3,
      "only batches of spatial targets supported (3D tensors) but got targets of dimension: ",
      target.dim());
  TORCH_CHECK(scores.dim() == 4,
              "only batches of spatial inputs supported (4D tensors), but got input of dimension: ",
              scores.dim());
  TORCH_CHECK(!weight || !weight->defined() || weight->numel() == scores.size(1),
              "weight tensor should be defined either for all or no classes");
  TORCH_CHECK(
      scores.size(0) == target.size(0) && scores.sizes().slice(2) == target.sizes().slice(1),
      "size mismatch (got input: ", scores.sizes(), " , target: ", target.sizes(), ")");
}

IntArrayRef reduced_sizes(IntArrayRef sizes, int64_t reduction) {
  return reduction == at::Reduction::None ? sizes : IntArrayRef();
}

struct ImageNllMeta : at::impl::MetaBase {
  void meta(const Tensor& scores, const Tensor& target, const OptionalTensor& weight,
            int64_t reduction, int64_t /*ignored*/) {
    check_image_targets(scores, target, weight);
    set_output_raw_strided(0, reduced_sizes(target.sizes(), reduction), {}, scores.options());
    set_output_raw_strided(1, {}, {}, scores.options());
  }
};

struct ImageNllBackwardMeta : at::impl::MetaBase {
  void meta(const Tensor& grad, const Tensor& scores, const Tensor& target,
            const OptionalTensor& weight, int64_t reduction, int64_t /*ignored*/,
            const Tensor& /*total_weight*/) {
    check_image_targets(scores, target, weight);
    check_gradient(grad, reduced_sizes(target.sizes(), reduction), scores);
    set_output_raw_strided(0, scores.sizes(), {}, laid_out_as(scores, 2));
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_nll_loss_forward>("nll_loss_forward", nll_loss);
  table.structured<structured_nll_loss_backward>("nll_loss_backward", nll_loss_backward);
  table.structured<ImageNllMeta>("nll_loss2d_forward", nll_loss);
  table.structured<ImageNllBackwardMeta>("nll_loss2d_backward", nll_loss_backward);
}

}  // namespace ocl::aten
