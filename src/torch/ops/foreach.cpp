#include "kernels/foreach.h"

#include "ir/math.h"
#include "torch/device/memory.h"
#include "torch/errors.h"

// The _foreach_ operators, which optimizers use. Lists of dense floats take few launches; for any
// others PyTorch's own loop calls the single-tensor operator.
namespace ocl::aten {
namespace {

namespace math = ir::math;
using Arguments = c10::ArrayRef<c10::IValue>;
using kernels::DenseCall;

bool add_tensor(DenseCall& call, const Tensor& tensor, const Tensor& model, const Tensor& first) {
  if (tensor.device() != first.device() || tensor.dtype() != first.dtype() || tensor.is_neg() ||
      !tensor.is_non_overlapping_and_dense() || tensor.sizes() != model.sizes() ||
      tensor.strides() != model.strides()) {
    return false;
  }
  call.tensors.push_back(address_of(tensor.const_data_ptr()));
  return true;
}

// The calls, still without outputs, if the arguments allow them.
std::optional<std::vector<DenseCall>> dense_calls(Arguments arguments) {
  const Arguments selves = arguments[0].toListRef();
  if (selves.empty()) return std::nullopt;
  const Tensor& first = selves[0].toTensor();
  if (!first.is_privateuseone() || !first.is_floating_point()) return std::nullopt;
  std::vector<DenseCall> calls(selves.size());
  for (const c10::IValue& argument : arguments) {
    if (argument.isList() && argument.toListRef().size() != calls.size()) return std::nullopt;
    for (size_t i = 0; i < calls.size(); ++i) {
      const c10::IValue& value = argument.isList() ? argument.toListRef()[i] : argument;
      if (!value.isTensor()) {
        calls[i].scalars.push_back(number(value.toScalar()));
      } else if (!add_tensor(calls[i], value.toTensor(), selves[i].toTensor(), first)) {
        return std::nullopt;
      }
    }
  }
  return calls;
}

class Foreach final : public c10::OperatorKernel {
 public:
  Foreach(const char* name, kernels::ScalarFunction function) : name_(name), function_(function) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack* stack) {
    if (!with_torch_errors([&] { return run(op.schema(), *stack); })) {
      // These operators have no CPU kernel of their own: this key leads to the loop.
      op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
    }
  }

 private:
  bool run(const c10::FunctionSchema& schema, torch::jit::Stack& stack) const try {
    const Arguments arguments = torch::jit::last(stack, schema.arguments().size());
    std::optional<std::vector<DenseCall>> calls = dense_calls(arguments);
    if (!calls) return false;
    const bool is_in_place = schema.returns().empty();
    std::vector<Tensor> outs = arguments[0].toTensorVector();
    for (size_t i = 0; i < outs.size(); ++i) {
      if (!is_in_place) outs[i] = allocate(outs[i].sizes(), outs[i].strides(), outs[i].options());
      outs[i].unsafeGetTensorImpl()->bump_version();
      (*calls)[i].count = outs[i].numel();
      (*calls)[i].out = address_of(outs[i].const_data_ptr());
    }
    kernels::elementwise_each(name_, function_, outs[0].get_device(),
                              dtype_of(outs[0].scalar_type()), *calls);
    torch::jit::drop(stack, arguments.size());
    if (!is_in_place) stack.emplace_back(std::move(outs));
    return true;
  } catch (const Unsupported&) {
    return false;
  }

  const char* name_;
  kernels::ScalarFunction function_;
};

struct ForeachTable {
  torch::Library& library;

  // Each overload, functional and in place. `function` takes the arguments in the schema's order.
  void row(const char* name, std::initializer_list<const char*> overloads,
           kernels::ScalarFunction function) {
    for (const char* overload : overloads) {
      for (const char* suffix : {"", "_"}) {
        library.impl(
            text("_{}{}{}", name, suffix, overload).c_str(),
            torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Foreach>(name, function)));
      }
    }
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  ForeachTable table = {library};
  table.row("foreach_add", {".List"}, math::add_scaled);
  table.row("foreach_add", {".Scalar", ".ScalarList"}, math::add);
  table.row("foreach_mul", {".List", ".Scalar", ".ScalarList"}, math::multiply);
  table.row("foreach_div", {".List", ".Scalar", ".ScalarList"}, math::divide);
  table.row("foreach_addcmul", {".Scalar", ".ScalarList"}, math::add_product);
  table.row("foreach_addcdiv", {".Scalar", ".ScalarList"}, math::add_quotient);
  table.row("foreach_lerp", {".List", ".Scalar"}, math::lerp);
  table.row("foreach_maximum", {".List"}, math::maximum);
  table.row("foreach_sqrt", {""}, ir::sqrt);
}

}  // namespace ocl::aten
