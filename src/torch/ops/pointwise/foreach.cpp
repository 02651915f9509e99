#include "kernels/pointwise/foreach.h"

#include "ir/activations.h"
#include "ir/math.h"
#include "launch/counters.h"
#include "torch/device/memory.h"
#include "torch/dispatch/recovery.h"
#include "torch/dispatch/repetition.h"
#include "torch/dispatch/writes.h"
#include "torch/errors.h"
#include "torch/ops/dense_parts.h"

// The _foreach_ operators, which optimizers use. Lists of dense floats or complex numbers that do
// not overlap take few launches, if the scalars are real; for any others PyTorch's own loop calls
// the single-tensor operator.
namespace ocl::aten {
namespace {

namespace math = ir::math;
using Arguments = c10::ArrayRef<c10::IValue>;
using Role = Part::Role;
using Tensors = std::vector<Tensor>;
using kernels::Measure;

// Leaves the call to PyTorch's loop, which also raises the errors.
void require_fast(bool condition) {
  require<Unsupported>(condition, "these lists do not suit one kernel");
}

Part dense_part(Role role, const Tensor& tensor, const Tensor& model, const DenseCalls& calls) {
  require_fast(
      is_dense_like(tensor, model, c10::Device(kOcl, static_cast<c10::DeviceIndex>(calls.device))));
  return part_of(role, tensor);
}

// A call for each tensor, which is its only part so far.
DenseCalls calls_on(const Tensors& selves, Role role) {
  require_fast(!selves.empty() && selves[0].is_privateuseone());
  DenseCalls calls = {selves[0].get_device(), {}};
  calls.list.reserve(selves.size());
  for (const Tensor& self : selves) {
    calls.list.push_back({self.numel(), {dense_part(role, self, self, calls)}});
  }
  return calls;
}

// What an argument means to call `i`.
Part part_for(const c10::IValue& argument, size_t i, const Tensor& self, const DenseCalls& calls) {
  const auto as_part = [&](const Scalar& scalar) {
    require_fast(!scalar.isBoolean());
    return Part::of(number(scalar).to(part_type(compute_type(dtype_of(self.scalar_type())))));
  };
  require_fast(!argument.isList() || argument.toListRef().size() == calls.list.size());
  const c10::IValue& value = argument.isList() ? argument.toListRef()[i] : argument;
  if (!value.isTensor()) return as_part(value.toScalar());
  const Tensor& tensor = value.toTensor();
  require_fast(tensor.dtype() == self.dtype());
  if (argument.isList()) return dense_part(Role::Read, tensor, self, calls);
  require_fast(tensor.dim() == 0);
  return tensor.is_cpu() ? as_part(tensor.item())
                         : dense_part(Role::ReadOne, tensor, tensor, calls);
}

void prepare_to_write(const Tensors& selves, const DenseCalls& calls) {
  require_fast(!calls.overlap());
  for (const Tensor& self : selves) self.unsafeGetTensorImpl()->bump_version();
}

Tensors elementwise(const char* name, kernels::ScalarFunction function, Arguments arguments,
                    bool is_in_place) {
  Tensors tensors = arguments[0].toTensorVector();
  DenseCalls calls = calls_on(tensors, is_in_place ? Role::Write : Role::Read);
  for (size_t i = 0; i < tensors.size(); ++i) {
    require_fast(is_inexact(dtype_of(tensors[i].scalar_type())) &&
                 tensors[i].dtype() == tensors[0].dtype());
    auto& parts = calls.list[i].parts;
    for (const c10::IValue& argument : arguments.slice(1))
      parts.push_back(part_for(argument, i, tensors[i], calls));
    if (is_in_place) continue;
    tensors[i] = allocate(tensors[i].sizes(), tensors[i].strides(), tensors[i].options());
    parts.insert(0, part_of(Role::Write, tensors[i]));
  }
  if (is_in_place) prepare_to_write(tensors, calls);
  kernels::elementwise_each(name, function, is_in_place, calls);
  return tensors;
}

Tensors copy(Arguments arguments) {
  Tensors selves = arguments[0].toTensorVector();
  const Tensors sources = arguments[1].toTensorVector();
  DenseCalls calls = calls_on(selves, Role::Write);
  require_fast(sources.size() == selves.size());
  for (size_t i = 0; i < selves.size(); ++i) {
    calls.list[i].parts.push_back(dense_part(Role::Read, sources[i], selves[i], calls));
  }
  prepare_to_write(selves, calls);
  kernels::copy_each("foreach_copy", std::move(calls));
  return selves;
}

Tensors measure(const char* name, Measure kind, Tensors tensors, std::optional<ScalarType> asked) {
  DenseCalls calls = calls_on(tensors, Role::Read);
  const ScalarType given = tensors[0].scalar_type();
  const ScalarType type = asked.value_or(given);
  require_fast(at::isFloatingType(given) && at::isFloatingType(type) &&
               at::promoteTypes(given, type) == type);
  for (size_t i = 0; i < tensors.size(); ++i) {
    require_fast(tensors[i].numel() > 0);
    tensors[i] = allocate({}, tensors[i].options().dtype(type));
    calls.list[i].parts.insert(0, part_of(Role::WriteForChunk, tensors[i]));
  }
  kernels::measure_each(name, kind, std::move(calls));
  return tensors;
}

Tensors norm(Arguments arguments) {
  const double order = number(arguments[1].toScalar()).as_double();
  require_fast(order == 1 || order == 2 || order == std::numeric_limits<double>::infinity());
  Measure kind = order == 1 ? Measure::SumOfSizes : Measure::LargestSize;
  if (order == 2) kind = Measure::Length;
  return measure("foreach_norm", kind, arguments[0].toTensorVector(),
                 arguments[2].toOptional<ScalarType>());
}

Tensors largest(Arguments arguments) {
  return measure("foreach_max", Measure::Largest, arguments[0].toTensorVector(), std::nullopt);
}

// As in the single operator, a square is exact, and a root of -infinity is NaN.
Value power_of_each(Value base, Value exponent) {
  const Value root = select(exponent > 0, sqrt(base), rsqrt(base));
  const Value other = select(eq(fabs(exponent), 0.5), root, math::power(base, exponent));
  return select(eq(exponent, 2), square(base), other);
}

// For a function whose operator refuses complex numbers, or gives them a result of another type.
template <Value (*kFunction)(Value)>
Value of_reals(Value x) {
  require_fast(!is_complex(x.dtype()));
  return kFunction(x);
}

class Foreach final : public c10::OperatorKernel {
 public:
  using FastPath = std::function<Tensors(Arguments)>;

  explicit Foreach(FastPath fast_path) : fast_path_(std::move(fast_path)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack* stack) {
    if (!with_torch_errors([&] { return run(op, *stack); })) {
      // These operators have no CPU kernel of their own: this key leads to the loop.
      op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
    }
  }

 private:
  bool run(const c10::OperatorHandle& op, torch::jit::Stack& stack) const {
    const c10::FunctionSchema& schema = op.schema();
    const int64_t launches = launch::own_launches;
    try {
      const Arguments arguments = torch::jit::last(stack, schema.arguments().size());
      prepare_writes(schema, arguments);
      OperatorCall call(is_below_autograd());
      Tensors results =
          call.run([&] { return fast_path_(arguments); },
                   [&](const Tensors& made) {
                     call.keep(op, arguments.vec(), schema.returns().empty() ? Tensors() : made);
                   });
      torch::jit::drop(stack, schema.arguments().size());
      if (!schema.returns().empty()) stack.emplace_back(std::move(results));
      return true;
    } catch (const Unsupported& unsupported) {
      check_repeatable(unsupported, launches, schema, stack);
      return false;
    }
  }

  FastPath fast_path_;
};

struct ForeachTable {
  torch::Library& library;

  void add(const std::string& name, Foreach::FastPath fast_path) {
    library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunctor(
                                   std::make_unique<Foreach>(std::move(fast_path))));
  }

  // Each overload, functional and in place. `function` takes the arguments in the schema's order.
  void row(const char* name, kernels::ScalarFunction function,
           std::initializer_list<const char*> overloads = {""}) {
    for (const char* overload : overloads) {
      for (const bool is_in_place : {false, true}) {
        add(text("_{}{}{}", name, is_in_place ? "_" : "", overload), [=](Arguments arguments) {
          return elementwise(name, function, arguments, is_in_place);
        });
      }
    }
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  ForeachTable table = {library};
  const std::initializer_list<const char*> scalars = {".Scalar", ".ScalarList"};
  const std::initializer_list<const char*> all = {".List", ".Scalar", ".ScalarList"};
  table.row("foreach_add", math::add_scaled, {".List", ".Tensor"});
  table.row("foreach_add", math::add, scalars);
  table.row("foreach_sub", math::subtract_scaled, {".List"});
  table.row("foreach_sub", [](Value a, Value b) { return a - b; }, scalars);
  table.row("foreach_mul", math::multiply, {".List", ".Scalar", ".ScalarList", ".Tensor"});
  table.row("foreach_div", math::divide, {".List", ".Scalar", ".ScalarList", ".Tensor"});
  table.row("foreach_pow", math::power, {".List"});
  table.row("foreach_pow", power_of_each, scalars);
  table.row("foreach_addcmul", math::add_product, scalars);
  table.row("foreach_addcdiv", math::add_quotient, scalars);
  table.row("foreach_lerp", math::lerp, all);
  table.row("foreach_maximum", math::maximum, all);
  table.row("foreach_minimum", math::minimum, all);
  table.row("foreach_clamp_min", math::maximum, all);
  table.row("foreach_clamp_max", math::minimum, all);

  table.row("foreach_abs", of_reals<math::abs>);
  table.row("foreach_neg", [](Value x) { return -x; });
  table.row("foreach_sign", of_reals<math::sign>);
  table.row("foreach_reciprocal", [](Value x) { return 1 / x; });
  table.row("foreach_floor", math::floor);
  table.row("foreach_ceil", math::ceil);
  table.row("foreach_trunc", math::trunc);
  table.row("foreach_round", math::round);
  table.row("foreach_frac", [](Value x) { return x - trunc(x); });
  table.row("foreach_sigmoid", math::sigmoid);
  table.row("foreach_sqrt", ir::sqrt);
  table.row("foreach_rsqrt", ir::rsqrt);
  table.row("foreach_exp", ir::exp);
  table.row("foreach_expm1", ir::expm1);
  table.row("foreach_log", ir::log);
  table.row("foreach_log2", ir::log2);
  table.row("foreach_log10", ir::log10);
  table.row("foreach_log1p", ir::log1p);
  table.row("foreach_erf", ir::erf);
  table.row("foreach_erfc", ir::erfc);
  table.row("foreach_sin", ir::sin);
  table.row("foreach_cos", ir::cos);
  table.row("foreach_tan", ir::tan);
  table.row("foreach_asin", ir::asin);
  table.row("foreach_acos", ir::acos);
  table.row("foreach_atan", ir::atan);
  table.row("foreach_sinh", ir::sinh);
  table.row("foreach_cosh", ir::cosh);
  table.row("foreach_tanh", ir::tanh);

  table.add("_foreach_zero_", [](Arguments arguments) {
    return elementwise("foreach_zero", [](Value x) { return like(x, 0); }, arguments, true);
  });
  table.add("_foreach_copy_", copy);
  table.add("_foreach_norm.Scalar", norm);
  table.add("_foreach_max", largest);
}

}  // namespace ocl::aten
