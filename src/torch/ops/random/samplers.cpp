#include "kernels/random/samplers.h"

#include <ATen/native/TensorFactories.h>

#include "ir/math.h"
#include "ir/special/sample_gradients.h"
#include "ir/statements.h"
#include "torch/dispatch/pointwise_table.h"
#include "torch/ops/random/random_fill.h"

// Random operators that take more than one draw for an element.
namespace ocl::aten::sampling {
namespace {

// NOLINTBEGIN(performance-unnecessary-value-param): the operators' signatures
template <void (*kKernel)(const View&, RandomStream, const View&)>
Tensor sample_each(const Tensor& parameters, Generator generator) {
  require_floats(parameters);
  Tensor out = at::empty_like(parameters);
  kKernel(flat(out), next_stream(generator, out.device()), flat(laid_out_like(out, parameters)));
  return out;
}

Tensor dirichlet(const Tensor& concentration, Generator generator) {
  require_floats(concentration);
  const Tensor logs = sample_each<kernels::log_of_gamma>(
      concentration.to(compute_options(concentration)), std::move(generator));
  const DType dtype = dtype_of(concentration.scalar_type());
  const double step = dtype == DType::F64   ? 0x1p-53
                      : dtype == DType::F32 ? 0x1p-24
                      : dtype == DType::F16 ? 0x1p-11
                                            : 0x1p-8;
  return logs.softmax(-1)
      .clamp_(kernels::least_normal(dtype), 1 - step)
      .to(concentration.scalar_type());
}

Tensor binomial(const Tensor& trials, const Tensor& probability, Generator generator) {
  require_floats(trials);
  check_same_dtype("binomial", trials, probability);
  Tensor out =
      allocate(at::infer_size_dimvector(trials.sizes(), probability.sizes()), trials.options());
  kernels::binomial(flat(out), next_stream(generator, out.device()),
                    flat(laid_out_like(out, trials)), flat(laid_out_like(out, probability)));
  return out;
}

Tensor& permutation(int64_t size, Generator generator, Tensor& out) {
  TORCH_CHECK(size >= 0, "n must be non-negative, got", size);
  at::native::check_supported_max_int_with_precision(size, out);
  Tensor keys = allocate({size}, out.options().dtype(at::kLong));
  out.resize_({size}).copy_(keys.random_(std::move(generator)).argsort());
  return out;
}

struct MultinomialMeta : at::impl::MetaBase {
  void meta(const Tensor& weights, int64_t samples, bool replaces, Generator /*generator*/) {
    TORCH_CHECK(weights.dim() == 1 || weights.dim() == 2, "prob_dist must be 1 or 2 dim");
    TORCH_CHECK(
        weights.is_floating_point(),
        "multinomial only supports floating-point dtypes for input, got: ", weights.scalar_type());
    const Tensor& out = maybe_get_output(0);
    TORCH_CHECK(!out.defined() || out.scalar_type() == at::kLong,
                "multinomial expects Long tensor out, got: ", out.scalar_type());
    TORCH_CHECK(samples > 0, "cannot sample n_sample <= 0 samples");
    TORCH_CHECK(replaces || samples <= weights.size(-1),
                "cannot sample n_sample > prob_dist.size(-1) samples without replacement");
    TORCH_CHECK(weights.size(-1) <= 1 << 24, "number of categories cannot exceed 2^24");
    at::DimVector sizes(weights.sizes());
    sizes.back() = samples;
    set_output_raw_strided(0, sizes, {}, weights.options().dtype(at::kLong));
  }
};

// Each weight as a share of its row's largest, divided by `divisor`.
Tensor shares_over(const Tensor& weights, const kernels::Operand& divisor) {
  Tensor shares = allocate(weights.sizes(), compute_options(weights));
  const Tensor largest = weights.amax(-1, /*keepdim=*/true);
  kernels::elementwise("multinomial",
                       [](Value weight, Value largest, Value divisor) {
                         report_if(~(weight >= 0) | ir::math::is_inf(weight) | eq(largest, 0),
                                   ir::Problem::InvalidValue);
                         return weight / largest / divisor;
                       },
                       dtype_of(shares.scalar_type()), view(shares),
                       {kernels::read(view(weights)), kernels::read(view(largest)), divisor});
  return shares;
}

void multinomial(const Tensor& out, const Tensor& weights, int64_t samples, bool replaces,
                 Generator generator) {
  const at::TensorOptions options = compute_options(weights);
  if (!replaces || samples == 1) {
    // The k largest of weight / exponential noise are a sample without replacement.
    const Tensor noise = allocate(weights.sizes(), options).exponential_(1, std::move(generator));
    const Tensor race = shares_over(weights, kernels::read(view(noise)));
    out.copy_(samples == 1 ? race.argmax(-1, /*keepdim=*/true) : std::get<1>(race.topk(samples)));
    return;
  }
  const Tensor shares = shares_over(weights, operand(1, dtype_of(options.dtype().toScalarType())));
  // A parallel sum rounds unevenly: the running maximum leaves a weight of 0 no width at all.
  const Tensor ends = std::get<0>(shares.cumsum(-1).mul_(shares > 0).cummax(-1));
  const Tensor points =
      allocate(out.sizes(), options).uniform_(0, 1, std::move(generator)).mul_(ends.slice(-1, -1));
  out.copy_(at::searchsorted(ends.slice(-1, 0, -1), points, /*out_int32=*/false, /*right=*/true));
}
// NOLINTEND(performance-unnecessary-value-param)

struct TernaryMeta : at::TensorIteratorBase {
  void meta(const Tensor& a, const Tensor& b, const Tensor& c) {
    build(at::TensorIteratorConfig()
              .add_output(maybe_get_output())
              .add_const_input(a)
              .add_const_input(b)
              .add_const_input(c));
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  table.add("_standard_gamma", sample_each<kernels::gamma>);
  table.row<BinaryMeta<>>("_standard_gamma_grad", ir::math::gamma_sample_gradient);
  table.add("_sample_dirichlet", dirichlet);
  table.row<TernaryMeta>("_dirichlet_grad", ir::math::beta_sample_gradient);
  table.add("poisson", sample_each<kernels::poisson>);
  table.add("binomial", binomial);
  table.add("randperm.generator_out", permutation);
  table.structured<MultinomialMeta>("multinomial", multinomial);
}

}  // namespace ocl::aten::sampling
