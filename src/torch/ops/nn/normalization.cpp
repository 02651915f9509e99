#include "kernels/nn/normalization.h"

#include <ATen/native/layer_norm.h>
#include <ATen/ops/rms_norm_compositeimplicitautograd_dispatch.h>

#include <cfloat>

#include "ir/math.h"
#include "kernels/pointwise/elementwise.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

using kernels::OptionalView;
using Mask = std::array<bool, 3>;
using Triple = std::tuple<Tensor, Tensor, Tensor>;

Tensor allocate_like(const Tensor& in) {
  return allocate(in.sizes(), in.options().memory_format(in.suggest_memory_format()));
}

// The results of a backward pass. `model` gives the parameters' type, if there are any.
Triple allocate_gradients(const Tensor& grad_in, IntArrayRef parameter_sizes,
                          const OptionalTensor& model, Mask wanted) {
  const at::TensorOptions options = (model && model->defined() ? *model : grad_in).options();
  const auto parameter = [&](bool is_wanted) {
    return is_wanted ? allocate(parameter_sizes, options) : Tensor();
  };
  return {wanted[0] ? grad_in : Tensor(), parameter(wanted[1]), parameter(wanted[2])};
}

DimSet dims_from(int64_t first) { return ~DimSet() << first; }

// A vector of channels, broadcast against `in`.
View per_channel(const Tensor& tensor, const Tensor& in) {
  TORCH_CHECK(tensor.dim() == 1 && tensor.numel() == in.size(1), "Expected a vector of ",
              in.size(1), " channels, but got a tensor of size ", tensor.sizes());
  View channels = view(tensor);
  for (int64_t dim = 2; dim < in.dim(); ++dim) channels = channels.unsqueeze(1);
  return channels;
}

OptionalView per_channel_if(const OptionalTensor& tensor, const Tensor& in) {
  return tensor && tensor->defined() ? OptionalView(per_channel(*tensor, in)) : std::nullopt;
}

// One value for each row of the last `rank` dimensions.
Tensor allocate_statistic(const Tensor& in, size_t rank) {
  at::DimVector sizes(in.sizes());
  std::fill(sizes.end() - rank, sizes.end(), 1);
  return allocate(sizes, compute_options(in));
}

Triple layer_norm(const Tensor& in, IntArrayRef shape, const OptionalTensor& weight,
                  const OptionalTensor& bias, double epsilon) {
  at::native::_check_layer_norm_inputs(in, shape, weight.value_or(Tensor()),
                                       bias.value_or(Tensor()));
  const int64_t first = in.dim() - std::ssize(shape);

  Triple results = {allocate(in.sizes(), in.options()), allocate_statistic(in, shape.size()),
                    allocate_statistic(in, shape.size())};
  const auto& [out, mean, inverse] = results;
  kernels::normalize("layer_norm", view(out), {view(mean), view(inverse)}, view(in),
                     dims_from(first), {optional_view(weight), optional_view(bias)}, epsilon);
  return results;
}

// Of a norm over the last dimensions, which have the sizes `shape`.
Triple trailing_norm_backward(const char* name, const Tensor& grad_out, const Tensor& in,
                              IntArrayRef shape, const kernels::Statistics& statistics,
                              const OptionalTensor& weight, const OptionalTensor& bias,
                              Mask wanted) {
  at::native::_check_layer_norm_inputs(in, shape, weight.value_or(Tensor()),
                                       bias.value_or(Tensor()));
  Triple results = allocate_gradients(allocate(in.sizes(), in.options()), shape,
                                      is_present(weight) ? weight : bias, wanted);
  const auto& [grad_in, grad_weight, grad_bias] = results;
  const DimSet reduced = dims_from(in.dim() - std::ssize(shape));
  kernels::normalize_backward(
      name,
      {optional_view(grad_in), {optional_view(grad_weight), optional_view(grad_bias)}, ~reduced},
      view(grad_out), view(in), reduced, statistics, optional_view(weight));
  return results;
}

Triple layer_norm_backward(const Tensor& grad_out, const Tensor& in, IntArrayRef shape,
                           const Tensor& mean, const Tensor& inverse, const OptionalTensor& weight,
                           const OptionalTensor& bias, Mask wanted) {
  return trailing_norm_backward("layer_norm_backward", grad_out, in, shape,
                                {view(mean), view(inverse)}, weight, bias, wanted);
}

std::tuple<Tensor, Tensor> fused_rms_norm(const Tensor& in, IntArrayRef shape,
                                          const OptionalTensor& weight,
                                          std::optional<double> epsilon) {
  at::native::_check_layer_norm_inputs(in, shape, weight.value_or(Tensor()), Tensor());
  const View input = view(in);
  TORCH_CHECK_NOT_IMPLEMENTED(in.is_floating_point(), "\"rms_norm\" not implemented for '",
                              in.scalar_type(), "'");
  const Tensor out = allocate(in.sizes(), in.options());
  const Tensor inverse = allocate_statistic(in, shape.size());
  kernels::normalize("rms_norm", view(out), {std::nullopt, view(inverse)}, input,
                     dims_from(in.dim() - std::ssize(shape)), {optional_view(weight), std::nullopt},
                     epsilon.value_or(input.dtype == DType::F64 ? DBL_EPSILON : FLT_EPSILON));
  return {out, inverse};
}

std::tuple<Tensor, Tensor> fused_rms_norm_backward(const Tensor& grad_out, const Tensor& in,
                                                   IntArrayRef shape, const Tensor& inverse,
                                                   const OptionalTensor& weight,
                                                   std::array<bool, 2> wanted) try {
  const auto [grad_in, grad_weight, no_bias] = trailing_norm_backward(
      "rms_norm_backward", grad_out, in, shape, {std::nullopt, view(inverse)}, weight, std::nullopt,
      {wanted[0], wanted[1], false});
  return {grad_in, grad_weight};
} catch (const Unsupported&) {  // the CPU has no such operator to fall back on
  const Tensor unit = in * inverse;
  const Tensor pull = (is_present(weight) ? grad_out * *weight : grad_out).to(unit.scalar_type());
  const Tensor along = (pull * unit).sum_to_size(inverse.sizes()) / c10::multiply_integers(shape);
  return {((pull - unit * along) * inverse).to(in.scalar_type()),
          wanted[1] ? (grad_out * unit).sum_to_size(shape).to(in.scalar_type()) : Tensor()};
}

// PyTorch composes the norm when the weight is of another type than the input, as it is under
// autocast in some releases. The kernel takes any types.
Tensor rms_norm(const Tensor& in, c10::SymIntArrayRef shape, const OptionalTensor& weight,
                std::optional<double> epsilon) {
  const auto sizes = c10::asIntArrayRefSlowOpt(shape);
  if (sizes && weight && weight->defined() && weight->scalar_type() == at::kFloat &&
      at::isReducedFloatingType(in.scalar_type())) {
    return std::get<0>(at::_fused_rms_norm(in, *sizes, weight, epsilon));
  }
  return at::compositeimplicitautograd::rms_norm_symint(in, shape, weight, epsilon);
}

Triple batch_norm(const Tensor& in, const OptionalTensor& weight, const OptionalTensor& bias,
                  const OptionalTensor& running_mean, const OptionalTensor& running_variance,
                  bool training, double momentum, double epsilon) {
  const int64_t saved = training ? in.size(1) : 0;
  Triple results = {allocate_like(in), allocate({saved}, compute_options(in)),
                    allocate({saved}, compute_options(in))};
  const auto& [out, mean, inverse] = results;
  const kernels::Affine affine = {per_channel_if(weight, in), per_channel_if(bias, in)};
  const kernels::RunningStatistics running = {per_channel_if(running_mean, in),
                                              per_channel_if(running_variance, in), momentum};
  if (training) {
    TORCH_CHECK(in.numel() > 0,
                "input tensor must have at least one element, but got input_sizes = ", in.sizes());
    kernels::normalize("batch_norm", view(out), {per_channel(mean, in), per_channel(inverse, in)},
                       view(in), ~DimSet().set(1), affine, epsilon, running);
  } else if (running.mean && running.variance) {
    kernels::normalize_with(view(out), view(in), *running.mean, *running.variance, affine, epsilon);
  } else {
    TORCH_CHECK_VALUE(false, "running_mean and running_var must be defined in evaluation mode");
  }
  return results;
}

Triple batch_norm_backward(const Tensor& grad_out, const Tensor& in, const OptionalTensor& weight,
                           const OptionalTensor& running_mean,
                           const OptionalTensor& running_variance, const OptionalTensor& saved_mean,
                           const OptionalTensor& saved_inverse, bool training, double epsilon,
                           Mask wanted) {
  const Tensor mean = (training ? saved_mean : running_mean).value_or(Tensor());
  const Tensor spread = (training ? saved_inverse : running_variance).value_or(Tensor());
  TORCH_CHECK(mean.defined() && spread.defined(),
              "batch norm's backward pass needs its statistics");
  const Tensor inverse = training ? spread : spread.to(compute_options(in)).add(epsilon).rsqrt();

  Triple results = allocate_gradients(allocate_like(in), {in.size(1)}, weight, wanted);
  const auto& [grad_in, grad_weight, grad_bias] = results;
  const DimSet reduced = ~DimSet().set(1);
  kernels::normalize_backward("batch_norm_backward",
                              {training ? optional_view(grad_in) : std::nullopt,
                               {per_channel_if(grad_weight, in), per_channel_if(grad_bias, in)},
                               reduced},
                              view(grad_out), view(in), reduced,
                              {per_channel(mean, in), per_channel(inverse, in)},
                              per_channel_if(weight, in));
  if (!training && grad_in.defined()) {
    // Fixed statistics make the norm a scaling of each channel.
    const Tensor scale = weight && weight->defined() ? inverse * *weight : inverse;
    kernels::elementwise("batch_norm_backward", ir::math::multiply, dtype_of(scale.scalar_type()),
                         view(grad_in),
                         {kernels::read(view(grad_out)), kernels::read(per_channel(scale, in))});
  }
  return results;
}

// Group norm sees its input as (image, group, channel in the group, ...).
struct Groups {
  const Tensor& in;
  int64_t count;

  View data(const Tensor& tensor) const { return view(tensor).unflatten(1, count); }
  OptionalView parameter(const OptionalTensor& tensor) const {
    const OptionalView channels = per_channel_if(tensor, in);
    return channels ? OptionalView(channels->unflatten(0, count)) : std::nullopt;
  }
  View statistic(const Tensor& tensor) const {
    View result = view(tensor);
    for (int64_t dim = 1; dim < in.dim(); ++dim) result = result.unsqueeze(2);
    return result;
  }
};

Triple group_norm(const Tensor& in, const OptionalTensor& weight, const OptionalTensor& bias,
                  int64_t images, int64_t channels, int64_t /*pixels*/, int64_t count,
                  double epsilon) {
  TORCH_CHECK(count > 0 && in.size(0) == images && in.size(1) == channels && channels % count == 0,
              "Expected number of channels in input to be divisible by num_groups");
  Triple results = {allocate_like(in), allocate({images, count}, compute_options(in)),
                    allocate({images, count}, compute_options(in))};
  const auto& [out, mean, inverse] = results;
  const Groups groups = {in, count};
  kernels::normalize("group_norm", groups.data(out),
                     {groups.statistic(mean), groups.statistic(inverse)}, groups.data(in),
                     dims_from(2), {groups.parameter(weight), groups.parameter(bias)}, epsilon);
  return results;
}

Triple group_norm_backward(const Tensor& grad_out, const Tensor& in, const Tensor& mean,
                           const Tensor& inverse, const OptionalTensor& weight, int64_t /*images*/,
                           int64_t channels, int64_t /*pixels*/, int64_t count, Mask wanted) {
  Triple results = allocate_gradients(allocate_like(in), {channels}, weight, wanted);
  const auto& [grad_in, grad_weight, grad_bias] = results;
  const Groups groups = {in, count};
  kernels::normalize_backward("group_norm_backward",
                              {wanted[0] ? OptionalView(groups.data(grad_in)) : std::nullopt,
                               {groups.parameter(grad_weight), groups.parameter(grad_bias)},
                               dims_from(3).set(0)},
                              groups.data(grad_out), groups.data(in), dims_from(2),
                              {groups.statistic(mean), groups.statistic(inverse)},
                              groups.parameter(weight));
  return results;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("native_layer_norm", layer_norm);
  table.add("native_layer_norm_backward", layer_norm_backward);
  table.add("_fused_rms_norm", fused_rms_norm);
  table.add("_fused_rms_norm_backward", fused_rms_norm_backward);
  library.impl("rms_norm", rms_norm);
  table.add("native_batch_norm", batch_norm);
  table.add("native_batch_norm_backward", batch_norm_backward);
  table.add("native_group_norm", group_norm);
  table.add("native_group_norm_backward", group_norm_backward);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { library.impl("rms_norm", rms_norm); }

}  // namespace ocl::aten
