#include "ir/math.h"
#include "kernels/nn/losses.h"
#include "torch/ops/layers.h"

namespace ocl::aten {
namespace {

using kernels::ScalarFunction;
namespace math = ir::math;

// A loss that compares each element with its target. Both functions take the element, the target
// and a parameter; `slope` takes the gradient and a factor first.
struct Comparison {
  const char* name;
  ScalarFunction value;
  ScalarFunction slope;
};

template <Value (*kValue)(Value, Value, Value), Value (*kSlope)(Value, Value, Value)>
Comparison comparison(const char* name) {
  return {name, kValue, [](Value grad, Value factor, Value x, Value target, Value parameter) {
            return factor * kSlope(x, target, parameter) * grad;
          }};
}

Value squared_error(Value x, Value target, Value /*none*/) { return square(x - target); }
Value squared_error_slope(Value x, Value target, Value /*none*/) { return 2 * (x - target); }

Value huber(Value x, Value target, Value delta) {
  const Value distance = fabs(x - target);
  return select(distance < delta, 0.5 * square(distance), delta * (distance - 0.5 * delta));
}
Value huber_slope(Value x, Value target, Value delta) {
  return math::clamp(x - target, -delta, delta);
}

Value smooth_l1(Value x, Value target, Value beta) {
  const Value distance = fabs(x - target);
  return select(distance < beta, 0.5 * square(distance) / beta, distance - 0.5 * beta);
}
Value smooth_l1_slope(Value x, Value target, Value beta) {
  const Value error = x - target;
  return select(fabs(error) >= beta, math::sign(error), error / beta);
}

Value cross_entropy(Value x, Value target, Value weight) {
  const auto is_probability = [](Value p) { return (p >= 0) & (p <= 1); };
  report_if(~(is_probability(x) & is_probability(target)), ir::Problem::InvalidValue);
  constexpr int kLeastLog = -100;
  return weight * ((target - 1) * max(log1p(-x), kLeastLog) - target * max(log(x), kLeastLog));
}
Value cross_entropy_slope(Value x, Value target, Value weight) {
  return weight * (x - target) / max((1 - x) * x, 1e-12F);
}

struct Compared {
  Compared(const Tensor& self, const Tensor& target, int64_t reduction, const Scalar& number,
           const OptionalTensor& weight = {})
      : self(self),
        sizes(at::infer_size_dimvector(self.sizes(), target.sizes())),
        options((self.is_cpu() ? target : self).options().dtype(at::result_type(self, target))),
        dtype(compute_type(dtype_of(at::result_type(self, target)))),
        reduction(reduction),
        inputs({operand(self, dtype), operand(target, dtype),
                weight && weight->defined() ? operand(weight->expand(sizes), dtype)
                                            : operand(number, dtype)}) {
    require<Unsupported>(is_float(dtype), "it has kernels for floats only");
  }

  Tensor allocate_elements() const {
    return self.sizes() == sizes ? at::empty_like(self, options) : at::empty(sizes, options);
  }

  Tensor loss(const Comparison& comparison) const {
    if (reduction == at::Reduction::None) {
      Tensor out = allocate_elements();
      kernels::elementwise(comparison.name, comparison.value, dtype, view(out), inputs);
      return out;
    }
    Tensor out = at::empty({}, options);
    kernels::sum_terms(comparison.name, comparison.value, view(out), inputs, ~DimSet(), divisor());
    return out;
  }

  Tensor gradient(const Comparison& comparison, const Tensor& grad) const {
    Tensor out = allocate_elements();
    kernels::OperandList all = {operand(grad.expand(sizes), dtype),
                                operand(1 / static_cast<double>(divisor()), dtype)};
    all.append(inputs.begin(), inputs.end());
    kernels::elementwise(comparison.name, comparison.slope, dtype, view(out), all);
    return out;
  }

  int64_t divisor() const {
    return reduction == at::Reduction::Mean ? c10::multiply_integers(sizes) : 1;
  }

  const Tensor& self;
  at::DimVector sizes;
  at::TensorOptions options;
  DType dtype;
  int64_t reduction;
  kernels::OperandList inputs;
};

Comparison by_squared_error() { return comparison<squared_error, squared_error_slope>("mse_loss"); }
Comparison by_huber() { return comparison<huber, huber_slope>("huber_loss"); }
Comparison by_smooth_l1() { return comparison<smooth_l1, smooth_l1_slope>("smooth_l1_loss"); }
Comparison by_cross_entropy() {
  return comparison<cross_entropy, cross_entropy_slope>("binary_cross_entropy");
}

Tensor mse(const Tensor& self, const Tensor& target, int64_t reduction) {
  return Compared(self, target, reduction, 0).loss(by_squared_error());
}

Tensor mse_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                    int64_t reduction) {
  return Compared(self, target, reduction, 0).gradient(by_squared_error(), grad);
}

Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction, double delta) {
  TORCH_CHECK(delta > 0, "huber_loss does not support non-positive values for delta.");
  return Compared(self, target, reduction, delta).loss(by_huber());
}

Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  TORCH_CHECK(beta >= 0, "smooth_l1_loss does not support negative values for beta.");
  return Compared(self, target, reduction, beta).loss(by_smooth_l1());
}

template <Comparison (*kComparison)()>
Tensor backward_with(const Tensor& grad, const Tensor& self, const Tensor& target,
                     int64_t reduction, double parameter) {
  return Compared(self, target, reduction, parameter).gradient(kComparison(), grad);
}

Tensor bce(const Tensor& self, const Tensor& target, const OptionalTensor& weight,
           int64_t reduction) {
  check_same_dtype("binary_cross_entropy", self, target);
  return Compared(self, target.reshape_as(self), reduction, 1, weight).loss(by_cross_entropy());
}

Tensor bce_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                    const OptionalTensor& weight, int64_t reduction) {
  return Compared(self, target.reshape_as(self), reduction, 1, weight)
      .gradient(by_cross_entropy(), grad);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<mse>(table, "mse_loss");
  add_with_out_form<mse_backward>(table, "mse_loss_backward");
  add_with_out_form<huber_loss>(table, "huber_loss");
  add_with_out_form<backward_with<by_huber>>(table, "huber_loss_backward");
  add_with_out_form<smooth_l1_loss>(table, "smooth_l1_loss");
  add_with_out_form<backward_with<by_smooth_l1>>(table, "smooth_l1_loss_backward");
  add_with_out_form<bce>(table, "binary_cross_entropy");
  add_with_out_form<bce_backward>(table, "binary_cross_entropy_backward");
}

}  // namespace ocl::aten
