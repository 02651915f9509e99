#pragma once

#include "kernels/loops/multi_tensor.h"

// Whole steps of optimizers, and loss scaling. A call's parts are the parameter, its gradient, and
// then the state that each function names. The gradient is written if there is a loss scale.
namespace ocl::kernels {

struct OptimizerStep {
  Operand learning_rate;
  std::optional<View> loss_scale;
  std::optional<View> found_infinity;  // unless it is zero, nothing changes
  double weight_decay;
  bool maximizes;
};

struct Adam {
  double beta1;
  double beta2;
  double epsilon;
  bool decouples_decay;
};
// The mean, the mean square, its largest value so far or Absent, and the number of this step.
void adam(const DenseCalls& calls, const OptimizerStep& step, const Adam& options);

struct Sgd {
  double momentum;
  double dampening;
  bool is_nesterov;
  bool is_first_step;
};
// The velocity, or Absent.
void sgd(const DenseCalls& calls, const OptimizerStep& step, const Sgd& options);

// The sum of squares, and the number of this step.
void adagrad(const DenseCalls& calls, const OptimizerStep& step, double rate_decay, double epsilon);

// Multiplies each call's one part, and sets `found_infinity` to 1 if any of it was not finite.
void unscale(const DenseCalls& calls, const View& found_infinity, const View& inverse_scale);

// Backs off after an infinity, and grows after `interval` steps without one.
void update_loss_scale(const View& scale, const View& good_steps, const View& found_infinity,
                       double growth, double backoff, int64_t interval);

}  // namespace ocl::kernels
