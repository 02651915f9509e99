#pragma once

#include <optional>

#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {

// In PyTorch's order.
enum class LossReduction : uint8_t { None, Mean, Sum };

// out = the sum of term(inputs...) over the `reduced` dimensions, divided by `divisor`. The inputs
// are converted to the output's compute type.
void sum_terms(const char* name, ScalarFunction term, const View& out, const OperandList& inputs,
               DimSet reduced, int64_t divisor);

// The negative log likelihood of `target`. It has the scores' shape, but size 1 in `class_dim`.
struct NllLoss {
  View target;
  size_t class_dim;
  std::optional<View> class_weights;
  int64_t ignored_class;
  LossReduction reduction;
};

// `loss`, like `grad_loss` below, is a single value or is shaped as the target.
void nll_loss(const NllLoss& nll, const View& loss, const View& total_weight, const View& scores);
void nll_loss_backward(const NllLoss& nll, const View& grad_scores, const View& grad_loss,
                       const View& total_weight);

}  // namespace ocl::kernels
