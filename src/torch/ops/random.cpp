#include "kernels/random.h"

#include <ATen/native/DistributionTemplates.h>
#include <ATen/native/TensorFactories.h>

#include "ir/math.h"
#include "ir/statements.h"
#include "kernels/elementwise.h"
#include "torch/device/generator.h"
#include "torch/device/memory.h"
#include "torch/device/transfer.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

namespace checked = at::native::templates;
using Generator = std::optional<at::Generator>;
using kernels::RandomStream;

// A dense tensor's elements, in the order of their memory.
View flat(const Tensor& dense) { return view(dense).with_layout({dense.numel()}, {1}); }

template <class Generate>
Tensor& fill_randomly(Tensor& self, const Generator& generator, const Generate& generate) {
  at::assert_no_internal_overlap(self);
  const Tensor dense =
      self.is_non_overlapping_and_dense() ? self : allocate(self.sizes(), self.options());
  generate(dense, next_stream(generator, self.device()));
  if (!dense.is_same(self)) copy_elements(self, dense);
  return self;
}

// `tensor` broadcast to the sizes of `dense`, and laid out as it is.
Tensor laid_out_like(const Tensor& dense, const Tensor& tensor) {
  if (tensor.sizes() == dense.sizes() && tensor.strides() == dense.strides()) return tensor;
  return at::empty_like(dense, tensor.scalar_type()).copy_(tensor);
}

void require_floats(const Tensor& self) {
  require<Unsupported>(self.is_floating_point(), "the distribution is one of real floats");
}

// PyTorch's templates check the arguments and then call one of these.
template <class>
struct Uniform {
  void operator()(at::TensorIteratorBase& iterator, double low, double high,
                  const Generator& generator) {
    Tensor self = iterator.tensor(0);
    fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
      kernels::uniform(flat(out), stream, low, high);
    });
  }
};

template <class>
struct Normal {
  void operator()(Tensor self, double mean, double deviation, const Generator& generator) {
    require_floats(self);
    fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
      kernels::normal(flat(out), stream, mean, deviation);
    });
  }
};

template <class>
struct Integers {
  void operator()(at::TensorIteratorBase& iterator, uint64_t count, int64_t low,
                  const Generator& generator) {
    Tensor self = iterator.tensor(0);
    fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
      kernels::random_integers(flat(out), stream, low, count);
    });
  }
  void operator()(at::TensorIteratorBase& iterator, const Generator& generator) {
    (*this)(iterator, 0, 0, generator);
  }
};

Tensor& uniform(Tensor& self, double low, double high, Generator generator) {
  return checked::uniform_impl_<Uniform, at::Generator>(self, low, high, std::move(generator));
}

Tensor& normal(Tensor& self, double mean, double deviation, Generator generator) {
  return checked::normal_impl_<Normal, at::Generator>(self, mean, deviation, std::move(generator));
}

Tensor& random_from(Tensor& self, int64_t low, std::optional<int64_t> high, Generator generator) {
  return checked::random_from_to_impl<Integers, at::Generator>(self, low, high,
                                                               std::move(generator));
}

Tensor& random_to(Tensor& self, int64_t high, Generator generator) {
  return random_from(self, 0, high, std::move(generator));
}

Tensor& random(Tensor& self, Generator generator) {
  return random_from(self, 0, std::nullopt, std::move(generator));
}

// NOLINTBEGIN(performance-unnecessary-value-param): the operators' signatures
Tensor& exponential(Tensor& self, double rate, Generator generator) {
  TORCH_CHECK(rate > 0, "exponential_ expects lambda > 0.0, but found lambda=", rate);
  require_floats(self);
  return fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
    kernels::exponential(flat(out), stream, rate);
  });
}

Tensor& bernoulli(Tensor& self, double probability, Generator generator) {
  TORCH_CHECK(probability >= 0 && probability <= 1,
              "bernoulli_ expects p to be in [0, 1], but got p=", probability);
  return fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
    kernels::bernoulli(flat(out), stream, operand(probability, DType::F32));
  });
}

Tensor& bernoulli_each(Tensor& self, const Tensor& probabilities, Generator generator) {
  require_floats(probabilities);
  return fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
    const Tensor each = laid_out_like(out, probabilities.to(out.device()));
    kernels::bernoulli(flat(out), stream, kernels::read(flat(each)));
  });
}

Tensor& permutation(int64_t size, Generator generator, Tensor& out) {
  TORCH_CHECK(size >= 0, "n must be non-negative, got", size);
  at::native::check_supported_max_int_with_precision(size, out);
  Tensor keys = allocate({size}, out.options().dtype(at::kLong));
  out.resize_({size}).copy_(random(keys, std::move(generator)).argsort());
  return out;
}

// The k largest of weight / exponential noise are a sample without replacement.
Tensor multinomial(const Tensor& weights, int64_t samples, bool replaces, Generator generator) {
  require_floats(weights);
  require<Unsupported>(!replaces || samples == 1, "its kernel draws without replacement");
  TORCH_CHECK(weights.dim() == 1 || weights.dim() == 2, "prob_dist must be 1 or 2 dim");
  TORCH_CHECK(samples > 0, "cannot sample n_sample <= 0 samples");
  TORCH_CHECK(samples <= weights.size(-1),
              "cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  Tensor race = allocate(weights.sizes(), compute_options(weights));
  exponential(race, 1, std::move(generator));
  const Tensor largest = weights.amax(-1, /*keepdim=*/true);
  kernels::elementwise(
      "multinomial",
      [](Value weight, Value largest, Value noise) {
        report_if(~(weight >= 0) | ir::math::is_inf(weight) | eq(largest, 0),
                  ir::Problem::InvalidValue);
        return weight / largest / noise;
      },
      dtype_of(race.scalar_type()), view(race),
      {kernels::read(view(weights)), kernels::read(view(largest)), kernels::read(view(race))});
  return samples == 1 ? race.argmax(-1, /*keepdim=*/true) : std::get<1>(race.topk(samples));
}
// NOLINTEND(performance-unnecessary-value-param)

std::tuple<Tensor, Tensor> dropout(const Tensor& in, double probability,
                                   std::optional<bool> training) {
  if (!training.value_or(true)) return {in.clone(), at::ones_like(in, at::kBool)};
  TORCH_CHECK(probability >= 0 && probability <= 1,
              "dropout probability has to be between 0 and 1, but got ", probability);
  require_floats(in);
  const Tensor out = at::empty_like(in);
  const Tensor kept = at::empty_like(out, at::kBool);
  kernels::dropout(flat(out), flat(kept), flat(laid_out_like(out, in)),
                   next_stream({}, in.device()), 1 - probability);
  return {out, kept};
}

Tensor dropout_backward(const Tensor& grad, const Tensor& kept, double scale) {
  require_floats(grad);
  Tensor out = at::empty_like(grad);
  const DType dtype = dtype_of(grad.scalar_type());
  kernels::elementwise(
      "dropout_backward", [](Value x, Value kept, Value scale) { return x * kept * scale; }, dtype,
      view(out), {operand(grad, dtype), operand(kept, dtype), operand(scale, compute_type(dtype))});
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("uniform_", uniform);
  table.add("normal_", normal);
  table.add("exponential_", exponential);
  table.add("bernoulli_.float", bernoulli);
  table.add("bernoulli_.Tensor", bernoulli_each);
  table.add("random_", random);
  table.add("random_.to", random_to);
  table.add("random_.from", random_from);
  table.add("randperm.generator_out", permutation);
  table.add("multinomial", multinomial);
  table.add("native_dropout", dropout);
  table.add("native_dropout_backward", dropout_backward);
}

}  // namespace ocl::aten
