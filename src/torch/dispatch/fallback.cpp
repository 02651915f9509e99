#include "torch/dispatch/fallback.h"

#include <ATen/CPUGeneratorImpl.h>

#include "torch/device/generator.h"
#include "torch/device/guard.h"
#include "torch/dispatch/fallback_log.h"
#include "torch/dispatch/float8.h"
#include "torch/dispatch/host_mirror.h"
#include "torch/dispatch/values.h"
#include "torch/errors.h"

namespace ocl::aten {
namespace {

using c10::IValue;

std::vector<Tensor> device_tensors(c10::ArrayRef<IValue> values) {
  std::vector<Tensor> tensors;
  for (const IValue& value : values) {
    map_tensors(value, [&](const Tensor& tensor) {
      if (tensor.is_privateuseone()) tensors.push_back(tensor);
      return tensor;
    });
  }
  return tensors;
}

bool names_ocl(const IValue& value) { return value.isDevice() && value.toDevice().type() == kOcl; }

c10::Device common_device(const std::vector<Tensor>& tensors,
                          const std::vector<IValue>& arguments) {
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.device() == tensors[0].device(),
                "Expected all tensors to be on the same device, but found at least two devices, ",
                tensors[0].device(), " and ", tensor.device(), "!");
  }
  const auto named = std::ranges::find_if(arguments, names_ocl);
  if (named != arguments.end()) return resolve(named->toDevice());
  return tensors.empty() ? resolve(c10::Device(kOcl)) : tensors[0].device();
}

// Seeded from the device's generator, so that its seed and its state still decide the numbers.
at::Generator host_generator(const IValue& given, c10::Device device) {
  const kernels::RandomStream stream = next_stream(given.toOptional<at::Generator>(), device);
  return at::detail::createCPUGenerator(stable_hash(text("{} {}", stream.seed, stream.offset)));
}

Tensor to_device(const Tensor& tensor, c10::Device device) {
  return tensor.is_cpu() ? tensor.to(device) : tensor;
}

// The argument that a result is declared to be.
size_t aliased_argument(const c10::FunctionSchema& schema, const c10::AliasInfo& result) {
  const auto found = std::ranges::find_if(schema.arguments(), [&](const c10::Argument& argument) {
    return argument.alias_info() != nullptr && *argument.alias_info() == result;
  });
  TORCH_CHECK_NOT_IMPLEMENTED(result.isWrite() && found != schema.arguments().end(), schema.name(),
                              " returns a view, which the CPU cannot make of an ocl tensor.");
  return found - schema.arguments().begin();
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  const std::vector<IValue> arguments = torch::jit::pop(stack, schema.arguments().size());
  const std::vector<Tensor> tensors = device_tensors(arguments);
  const c10::Device device = common_device(tensors, arguments);

  HostMirror mirror(tensors);
  // Some of the CPU's kernels, such as avg_pool3d's, ignore the strides of `out`.
  std::vector<std::pair<Tensor, Tensor>> dense_outs;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (names_ocl(arguments[i])) {
      stack.emplace_back(c10::Device(c10::kCPU));
    } else if (schema.arguments()[i].name() == "generator") {
      stack.emplace_back(host_generator(arguments[i], device));
    } else {
      stack.push_back(map_tensors(arguments[i], [&](const Tensor& tensor) {
        if (!tensor.is_privateuseone()) return tensor;
        const Tensor& copy = mirror.of(tensor);
        if (!schema.arguments()[i].is_out() || copy.is_contiguous()) return copy;
        return dense_outs.emplace_back(copy, copy.contiguous()).second;
      }));
    }
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
  for (const auto& [out, dense] : dense_outs) out.resize_(dense.sizes()).copy_(dense);

  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_written(schema.arguments()[i])) continue;
    for (const Tensor& tensor : device_tensors(arguments[i])) mirror.write_back(tensor);
  }
  const size_t first_result = stack.size() - schema.returns().size();
  for (size_t i = 0; i < schema.returns().size(); ++i) {
    IValue& result = stack[first_result + i];
    const c10::AliasInfo* alias = schema.returns()[i].alias_info();
    result = alias != nullptr
                 ? arguments[aliased_argument(schema, *alias)]
                 : map_tensors(result, [&](const Tensor& it) { return to_device(it, device); });
  }
}

class CpuFallback final : public c10::OperatorKernel {
 public:
  explicit CpuFallback(std::string reason) : reason_(std::move(reason)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack* stack) {
    if (move_as_bytes(op, *stack)) return;
    TORCH_CHECK_NOT_IMPLEMENTED(op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU) ||
                                    !op.hasKernelForDispatchKey(c10::DispatchKey::CUDA),
                                op.schema().name(),
                                " has a kernel for CUDA only, which an OpenCL device cannot run.");
    try {
      record_fallback(op.schema().name(), reason_);
      run_on_cpu(op, *stack);
    } catch (const Error& error) {
      throw_for_torch(error, op.schema().name());
    }
  }

 private:
  std::string reason_;
};

}  // namespace

bool is_written(const c10::Argument& argument) {
  // Batch norm updates these without saying so in its schema.
  return (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) ||
         argument.name() == "running_mean" || argument.name() == "running_var";
}

c10::BoxedKernel cpu_fallback(std::string reason) {
  return c10::BoxedKernel::makeFromFunctor(std::make_unique<CpuFallback>(std::move(reason)));
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedKernel(cpu_fallback("it has no ocl kernel")));
}

}  // namespace ocl::aten
