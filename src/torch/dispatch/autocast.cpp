#include <ATen/autocast_mode.h>

#include <span>

#include "torch/dispatch/values.h"
#include "torch/tensors.h"

// torch.autocast("ocl") follows CUDA's lists of operators, which PyTorch publishes as macros.
namespace ocl::aten {
namespace {

using Arguments = std::span<c10::IValue>;
using Policy = void (*)(const c10::FunctionSchema&, Arguments);

void cast_all(Arguments arguments, ScalarType type) {
  for (c10::IValue& argument : arguments) {
    argument = map_tensors(argument, [&](const Tensor& tensor) {
      return at::autocast::cached_cast(type, tensor, kOcl);
    });
  }
}

void to_low_precision(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, at::autocast::get_autocast_dtype(kOcl));
}

void to_float32(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, at::kFloat);
}

void ask_for_float32(const c10::FunctionSchema& schema, Arguments arguments) {
  if (!at::autocast::is_eligible(arguments[0].toTensor(), kOcl)) return;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (schema.arguments()[i].name() == "dtype" && arguments[i].isNone()) arguments[i] = at::kFloat;
  }
}

void to_widest(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  ScalarType widest = at::autocast::get_autocast_dtype(kOcl);
  for (const c10::IValue& argument : arguments) {
    map_tensors(argument, [&](const Tensor& tensor) {
      widest = at::autocast::prioritize(widest, tensor, kOcl);
      return tensor;
    });
  }
  cast_all(arguments, widest);
}

template <Policy kPolicy>
void run_with(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(c10::DispatchKey::AutocastPrivateUse1);
  kPolicy(op.schema(), std::span(*stack).last(op.schema().arguments().size()));
  op.callBoxed(stack);
}

// As torchvision does on CUDA.
void run_in_float32_and_cast_back(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const ScalarType type =
      torch::jit::peek(*stack, 0, op.schema().arguments().size()).toTensor().scalar_type();
  run_with<to_float32>(op, stack);
  c10::IValue& first = torch::jit::peek(*stack, 0, op.schema().returns().size());
  first = first.toTensor().to(type);
}

template <Policy kPolicy>
void add(torch::Library& library, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&run_with<kPolicy>>());
  }
}

}  // namespace

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, library) {
#define NAME(op, ...) #op __VA_OPT__("." #__VA_ARGS__),
  add<to_low_precision>(library, {AT_FORALL_LOWER_PRECISION_FP(NAME)});
  add<to_float32>(library, {AT_FORALL_FP32(NAME)});
  add<ask_for_float32>(library, {AT_FORALL_FP32_SET_OPT_DTYPE(NAME)});
  add<to_widest>(library, {AT_FORALL_PROMOTE(NAME)});
#undef NAME
  add<to_float32>(library, {"norm.Scalar", "norm.ScalarOpt_dim", "binary_cross_entropy"});
}

TORCH_LIBRARY_IMPL(torchvision, AutocastPrivateUse1, library) {
  add<to_float32>(library, {"nms"});
  for (const char* name :
       {"deform_conv2d", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<run_in_float32_and_cast_back>());
  }
}

}  // namespace ocl::aten
