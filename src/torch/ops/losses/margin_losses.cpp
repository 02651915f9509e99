#include <ATen/native/LossMulti.h>

#include "kernels/nn/losses.h"
#include "torch/ops/layers.h"

// Losses for each pair of a right class and a wrong one whose scores are too near.
namespace ocl::aten {
namespace {

// Scores as (item, class), in their compute type.
class Scores {
 public:
  Scores(const Tensor& self, int64_t reduction) : self_(self), reduction_(reduction) {
    require_floats(self);
    values = at::atleast_2d(self).to(compute_options(self));
  }

  // From each item's sum over its pairs.
  Tensor loss(const Tensor& sums, bool is_batch) const {
    const Tensor each = sums / values.size(1);
    if (reduction_ == at::Reduction::None && is_batch) return each.to(self_.options());
    return (reduction_ == at::Reduction::Mean ? each.mean() : each.sum()).to(self_.options());
  }

  // From the slopes of those sums.
  Tensor gradient(const Tensor& slopes, const Tensor& grad) const {
    const int64_t count = reduction_ == at::Reduction::Mean ? values.numel() : values.size(1);
    return (slopes / count * grad.reshape({-1, 1})).to(self_.options()).view(self_.sizes());
  }

  Tensor values;

 private:
  const Tensor& self_;
  int64_t reduction_;
};

Tensor labels_in_rows(const Tensor& target, int64_t items, int64_t each) {
  TORCH_CHECK(target.scalar_type() == at::kLong, "expected scalar type Long but found ",
              target.scalar_type());
  return target.reshape({items, each});
}

struct OneLabel {
  OneLabel(const Tensor& self, const Tensor& target, const Scalar& power, const Scalar& margin,
           const OptionalTensor& weight, int64_t reduction)
      : scores(self, reduction), is_squared(power.toInt() == 2) {
    TORCH_CHECK(power.toInt() == 1 || is_squared, "only p == 1 and p == 2 supported");
    int64_t items = 0;
    int64_t classes = 0;
    at::native::multi_margin_loss_shape_check(items, classes, self.dim(), self, target, weight);
    labels = labels_in_rows(target, items, 1);
    const Tensor gaps = scores.values + (margin - scores.values.gather(1, labels));
    excess = at::where(gaps > 0, gaps, 0).scatter_(1, labels, 0);
    if (weight && weight->defined())
      weights = weight->reshape({1, classes}).expand_as(gaps).gather(1, labels);
  }

  Tensor weighted(const Tensor& terms) const { return weights.defined() ? terms * weights : terms; }

  Scores scores;
  bool is_squared;
  Tensor labels;
  Tensor excess;
  Tensor weights;
};

Tensor margin_loss(const Tensor& self, const Tensor& target, const Scalar& power,
                   const Scalar& margin, const OptionalTensor& weight, int64_t reduction) {
  const OneLabel pairs(self, target, power, margin, weight, reduction);
  const Tensor terms = pairs.weighted(pairs.is_squared ? pairs.excess.square() : pairs.excess);
  return pairs.scores.loss(terms.sum(1), target.dim() > 0);
}

Tensor margin_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                            const Scalar& power, const Scalar& margin, const OptionalTensor& weight,
                            int64_t reduction) {
  const OneLabel pairs(self, target, power, margin, weight, reduction);
  const Tensor slopes = pairs.weighted(pairs.is_squared ? 2 * pairs.excess : pairs.excess.sign());
  return pairs.scores.gradient(slopes.scatter(1, pairs.labels, -slopes.sum(1, true)), grad);
}

// An item's labels end at the first negative one.
struct ManyLabels {
  ManyLabels(const Tensor& self, const Tensor& target, int64_t reduction)
      : scores(self, reduction) {
    int64_t items = 0;
    int64_t classes = 0;
    at::native::multilabel_margin_loss_shape_check(items, classes, self.dim(), self, target);
    const Tensor all = labels_in_rows(target, items, classes);
    TORCH_CHECK((all.ge(-1) & all.lt(classes)).all().item<bool>(),
                "argument #2 'target' is out of range");
    const Tensor is_listed = all.lt(0).cumsum(1).eq(0);
    const auto most = is_listed.any(0).sum().item<int64_t>();
    const Tensor listed = is_listed.narrow(1, 0, most);
    labels = all.narrow(1, 0, most).clamp_min(0);
    is_right = at::zeros_like(is_listed).scatter_add_(1, labels, listed);
    // An infinite score keeps its pairs out of the sums.
    right = scores.values.gather(1, labels).masked_fill_(~listed, INFINITY).unsqueeze(2);
    wrong = scores.values.masked_fill(is_right, -INFINITY).unsqueeze(1);
  }

  // Over dimensions of (item, right class, wrong class).
  Tensor sum(kernels::ScalarFunction term, DimSet reduced) const {
    Tensor out =
        at::empty({right.size(0), reduced[1] ? 1 : right.size(1), reduced[2] ? 1 : wrong.size(2)},
                  right.options());
    kernels::sum_terms("multilabel_margin_loss", term, view(out),
                       {kernels::read(view(right)), kernels::read(view(wrong))}, reduced, 1);
    return out.flatten(1);
  }

  Scores scores;
  Tensor labels;
  Tensor is_right;
  Tensor right;
  Tensor wrong;
};

Value hinge(Value right, Value wrong) { return max(1 - right + wrong, 0); }
Value hinge_slope(Value right, Value wrong) { return cast_like(hinge(right, wrong) > 0, right); }

struct ManyLabelsMeta : at::impl::MetaBase {
  void meta(const Tensor& self, const Tensor& target, int64_t reduction) {
    const bool is_kept = reduction == at::Reduction::None && self.dim() > 1;
    set_output_raw_strided(0, self.sizes().slice(0, is_kept ? 1 : 0), {}, self.options());
    set_output_raw_strided(1, target.sizes(), {}, self.options());
  }
};

void multilabel_loss(const Tensor& out, const Tensor& is_right, const Tensor& self,
                     const Tensor& target, int64_t reduction) {
  const ManyLabels pairs(self, target, reduction);
  out.copy_(pairs.scores.loss(pairs.sum(hinge, DimSet().set(1).set(2)).squeeze(1), self.dim() > 1));
  is_right.copy_(pairs.is_right.reshape(target.sizes()));
}

Tensor multilabel_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                                int64_t reduction, const Tensor& /*is_right*/) {
  const ManyLabels pairs(self, target, reduction);
  const Tensor slopes = pairs.sum(hinge_slope, DimSet().set(1));
  slopes.scatter_add_(1, pairs.labels, -pairs.sum(hinge_slope, DimSet().set(2)));
  return pairs.scores.gradient(slopes, grad);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<margin_loss>(table, "multi_margin_loss");
  add_with_out_form<margin_loss_backward>(table, "multi_margin_loss_backward");
  table.structured<ManyLabelsMeta>("multilabel_margin_loss_forward", multilabel_loss);
  add_with_out_form<multilabel_loss_backward>(table, "multilabel_margin_loss_backward");
}

}  // namespace ocl::aten
