#include "kernels/random/random.h"

#include <ATen/native/DistributionTemplates.h>

#include "kernels/pointwise/elementwise.h"
#include "torch/dispatch/table.h"
#include "torch/ops/random/random_fill.h"

namespace ocl::aten::sampling {
namespace {

namespace checked = at::native::templates;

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

Tensor& bernoulli_into(const Tensor& probabilities, Generator generator, Tensor& out) {
  at::native::resize_output(out, probabilities.sizes());
  return bernoulli_each(out, probabilities, std::move(generator));
}

Tensor& log_normal(Tensor& self, double mean, double deviation, Generator generator) {
  TORCH_CHECK(deviation > 0, "log_normal_ expects std > 0.0, but found std=", deviation);
  require_floats(self);
  return fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
    kernels::log_normal(flat(out), stream, mean, deviation);
  });
}

Tensor& cauchy(Tensor& self, double median, double scale, Generator generator) {
  TORCH_CHECK(scale > 0, "cauchy_ expects sigma > 0.0, but found sigma=", scale);
  require_floats(self);
  return fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
    kernels::cauchy(flat(out), stream, median, scale);
  });
}

Tensor& geometric(Tensor& self, double probability, Generator generator) {
  TORCH_CHECK(probability > 0 && probability < 1,
              "geometric_ expects p to be in (0, 1), but got p=", probability);
  return fill_randomly(self, generator, [&](const Tensor& out, RandomStream stream) {
    kernels::geometric(flat(out), stream, probability);
  });
}

// The forms of `normal` with a tensor for the mean, the deviation or both.
template <class Mean, class Deviation>
void add_normal(Table& table, const std::string& name) {
  table.add(name.c_str(), [](Mean mean, Deviation deviation, Generator generator) {
    return checked::normal_impl<Normal, at::Generator>(mean, deviation, std::move(generator));
  });
  table.add((name + "_out").c_str(),
            [](Mean mean, Deviation deviation, Generator generator, Tensor& out) -> Tensor& {
              const Tensor drawn = checked::normal_impl<Normal, at::Generator>(
                  mean, deviation, std::move(generator));
              at::native::resize_output(out, drawn.sizes());
              return out.copy_(drawn);
            });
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
  if (!grad.is_floating_point()) return grad * kept * scale;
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
  add_normal<const Tensor&, double>(table, "normal.Tensor_float");
  add_normal<double, const Tensor&>(table, "normal.float_Tensor");
  add_normal<const Tensor&, const Tensor&>(table, "normal.Tensor_Tensor");
  table.add("log_normal_", log_normal);
  table.add("cauchy_", cauchy);
  table.add("geometric_", geometric);
  table.add("bernoulli.out", bernoulli_into);
  table.add("exponential_", exponential);
  table.add("bernoulli_.float", bernoulli);
  table.add("bernoulli_.Tensor", bernoulli_each);
  table.add("random_", random);
  table.add("random_.to", random_to);
  table.add("random_.from", random_from);
  table.add("native_dropout", dropout);
  table.add("native_dropout_backward", dropout_backward);
}

}  // namespace ocl::aten::sampling
