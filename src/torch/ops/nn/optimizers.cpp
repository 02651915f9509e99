#include "kernels/nn/optimizers.h"

#include "torch/dispatch/table.h"
#include "torch/ops/dense_parts.h"

// The operators behind `fused=True` and GradScaler.
namespace ocl::aten {
namespace {

using at::TensorList;
using Role = Part::Role;

struct Column {
  Role role;
  TensorList tensors;
};

// A list that a setting leaves out may hold anything.
Column written_if(bool is_used, TensorList tensors) {
  return {is_used ? Role::Write : Role::Absent, tensors};
}

void check_columns(std::initializer_list<Column> columns) {
  const TensorList models = columns.begin()->tensors;
  for (const auto& [role, tensors] : columns) {
    if (role == Role::Absent) continue;
    TORCH_CHECK(tensors.size() == models.size(),
                "Tensor lists must have the same number of tensors, got ", models.size(), " and ",
                tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Tensor& tensor = tensors[i];
      require<Unsupported>(tensor.layout() == at::kStrided &&
                               tensor.dtype() == tensors[0].dtype() &&
                               is_float(dtype_of(tensor.scalar_type())),
                           "a list is not of one floating-point type");
      const bool is_step = role == Role::ReadOne;
      TORCH_CHECK(tensor.device() == models[0].device() || (is_step && tensor.is_cpu()),
                  "Expected all tensors to be on the same device, but found at least two devices, ",
                  models[0].device(), " and ", tensor.device(), "!");
      TORCH_CHECK(is_step ? tensor.numel() == 1 : tensor.sizes() == models[i].sizes(),
                  "A tensor of size ", tensor.sizes(), " does not go with a parameter of size ",
                  models[i].sizes());
      if (role == Role::Write) at::assert_no_internal_overlap(tensor);
    }
  }
}

// Runs `kernel` on the rows from `first` to `end`, unless they overlap. A tensor that is laid out
// unlike the first of its row goes through a copy.
bool run_rows(std::initializer_list<Column> columns, size_t first, size_t end,
              const std::function<void(const DenseCalls&)>& kernel) {
  const TensorList models = columns.begin()->tensors;
  const c10::Device device = models[0].device();
  struct Copy {
    Tensor original;
    Tensor dense;
    Role role;
  };
  std::vector<Copy> copies;
  DenseCalls calls = {view(models[0]).device, {}};
  for (size_t i = first; i < end; ++i) {
    DenseCall& call = calls.list.emplace_back(DenseCall{models[i].numel(), {}});
    const Tensor model =
        models[i].is_non_overlapping_and_dense() ? models[i] : at::empty_like(models[i]);
    for (const auto& [role, tensors] : columns) {
      if (role == Role::Absent) {
        call.parts.emplace_back();
      } else if (tensors[i].is_cpu()) {
        call.parts.push_back(Part::of(number(tensors[i].item()).to(DType::F32)));
      } else if (role == Role::ReadOne || is_dense_like(tensors[i], model, device)) {
        call.parts.push_back(part_of(role, tensors[i]));
      } else if (end - first > 1) {
        return false;  // a copy would hide an overlap
      } else {
        copies.push_back(
            {tensors[i], at::empty_like(model, tensors[i].options()).copy_(tensors[i]), role});
        call.parts.push_back(part_of(role, copies.back().dense));
      }
    }
  }
  if (calls.overlap()) return false;
  kernel(calls);
  for (const Copy& copy : copies) {
    if (copy.role == Role::Write) copy.original.copy_(copy.dense);
  }
  return true;
}

void update_all(std::initializer_list<Column> columns,
                const std::function<void(const DenseCalls&)>& kernel) {
  const size_t rows = columns.begin()->tensors.size();
  check_columns(columns);
  if (rows == 0 || run_rows(columns, 0, rows, kernel)) return;
  for (size_t i = 0; i < rows; ++i) {
    TORCH_CHECK(run_rows(columns, i, i + 1, kernel),
                "unsupported operation: a parameter, its gradient and its state overlap in part");
  }
}

View one_element(const char* name, const Tensor& tensor) {
  TORCH_CHECK(tensor.numel() == 1, name, " must be a 1-element tensor.");
  return view(tensor).with_layout({}, {});
}

View one_of_type(const char* name, const Tensor& tensor, ScalarType type) {
  TORCH_CHECK(tensor.scalar_type() == type, name, " must be a tensor of type ", type, ".");
  return one_element(name, tensor);
}

kernels::Operand learning_rate(double rate, DType dtype) {
  return kernels::scalar(Number(rate).to(dtype));
}

kernels::Operand learning_rate(const Tensor& rate, DType dtype) {
  return rate.is_cpu() ? operand(rate.item(), dtype) : kernels::read(one_element("lr", rate));
}

template <class Rate>
kernels::OptimizerStep step_of(TensorList parameters, const Rate& rate, double weight_decay,
                               bool maximize, const OptionalTensor& grad_scale,
                               const OptionalTensor& found_inf) {
  const auto if_present = [](const char* name, const OptionalTensor& tensor) {
    return tensor && tensor->defined() ? std::optional(one_element(name, *tensor)) : std::nullopt;
  };
  const DType dtype = parameters.empty() ? DType::F32 : dtype_of(parameters[0].scalar_type());
  return {learning_rate(rate, compute_type(dtype)), if_present("grad_scale", grad_scale),
          if_present("found_inf", found_inf), weight_decay, maximize};
}

Column gradient_column(TensorList gradients, const kernels::OptimizerStep& step) {
  return {step.loss_scale ? Role::Write : Role::Read, gradients};
}

template <class Rate, bool kDecouplesDecay>
void adam(TensorList parameters, TensorList gradients, TensorList means, TensorList mean_squares,
          TensorList largest_squares, TensorList steps, Rate rate, double beta1, double beta2,
          double weight_decay, double epsilon, bool amsgrad, bool maximize,
          const OptionalTensor& grad_scale, const OptionalTensor& found_inf) {
  const auto step = step_of(parameters, rate, weight_decay, maximize, grad_scale, found_inf);
  update_all({{Role::Write, parameters},
              gradient_column(gradients, step),
              {Role::Write, means},
              {Role::Write, mean_squares},
              written_if(amsgrad, largest_squares),
              {Role::ReadOne, steps}},
             [&](const DenseCalls& calls) {
               kernels::adam(calls, step, {beta1, beta2, epsilon, kDecouplesDecay});
             });
}

template <class Rate>
void sgd(TensorList parameters, TensorList gradients, TensorList velocities, double weight_decay,
         double momentum, Rate rate, double dampening, bool nesterov, bool maximize,
         bool is_first_step, const OptionalTensor& grad_scale, const OptionalTensor& found_inf) {
  const auto step = step_of(parameters, rate, weight_decay, maximize, grad_scale, found_inf);
  update_all({{Role::Write, parameters},
              gradient_column(gradients, step),
              written_if(momentum != 0, velocities)},
             [&](const DenseCalls& calls) {
               kernels::sgd(calls, step, {momentum, dampening, nesterov, is_first_step});
             });
}

template <class Rate>
void adagrad(TensorList parameters, TensorList gradients, TensorList squares, TensorList steps,
             Rate rate, double rate_decay, double weight_decay, double epsilon, bool maximize,
             const OptionalTensor& grad_scale, const OptionalTensor& found_inf) {
  const auto step = step_of(parameters, rate, weight_decay, maximize, grad_scale, found_inf);
  update_all({{Role::Write, parameters},
              gradient_column(gradients, step),
              {Role::Write, squares},
              {Role::ReadOne, steps}},
             [&](const DenseCalls& calls) { kernels::adagrad(calls, step, rate_decay, epsilon); });
}

void unscale(TensorList gradients, Tensor& found_inf, const Tensor& inverse_scale) {
  const View found = one_of_type("found_inf", found_inf, at::kFloat);
  const View inverse = one_of_type("inv_scale", inverse_scale, at::kFloat);
  update_all({{Role::Write, gradients}},
             [&](const DenseCalls& calls) { kernels::unscale(calls, found, inverse); });
}

Tensor& update_scale(Tensor& scale, Tensor& good_steps, const Tensor& found_inf, double growth,
                     double backoff, int64_t interval) {
  kernels::update_loss_scale(one_of_type("current_scale", scale, at::kFloat),
                             one_of_type("growth_tracker", good_steps, at::kInt),
                             one_of_type("found_inf", found_inf, at::kFloat), growth, backoff,
                             interval);
  return scale;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_fused_adam_", adam<double, false>);
  table.add("_fused_adam_.tensor_lr", adam<const Tensor&, false>);
  table.add("_fused_adamw_", adam<double, true>);
  table.add("_fused_adamw_.tensor_lr", adam<const Tensor&, true>);
  table.add("_fused_sgd_", sgd<double>);
  table.add("_fused_sgd_.tensor_lr", sgd<const Tensor&>);
  table.add("_fused_adagrad_", adagrad<double>);
  table.add("_fused_adagrad_.tensor_lr", adagrad<const Tensor&>);
  table.add("_amp_foreach_non_finite_check_and_unscale_", unscale);
  table.add("_amp_update_scale_", update_scale);
}

}  // namespace ocl::aten
