#pragma once

#include "torch/aten.h"
#include "torch/dispatch/operator_names.h"

// Many of PyTorch's kernels for sparse and nested tensors only call other operators, and so serve
// every device, though they are registered for the CPU.
namespace ocl::aten {

template <c10::DispatchKey kKey>
void run_kernel_of(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.callBoxedForDispatchKey(kKey, *stack);
}

template <c10::DispatchKey kKey>
void share(torch::Library& library, const std::string& name) {
  library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<run_kernel_of<kKey>>());
}

// Shares each overload of the listed operators that has a kernel for `kKey`, but for `exceptions`.
template <c10::DispatchKey kKey>
void share_listed(torch::Library& library, std::span<const std::string_view> names,
                  std::initializer_list<std::string_view> exceptions = {}) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& op : dispatcher.getAllOpNames()) {
    if (!op.name.starts_with("aten::") || !is_listed(op.name, names)) continue;
    const std::optional<c10::OperatorHandle> handle = dispatcher.findOp(op);
    if (handle && handle->hasKernelForDispatchKey(kKey) &&
        std::ranges::find(exceptions, toString(op)) == exceptions.end()) {
      share<kKey>(library, toString(op));
    }
  }
}

}  // namespace ocl::aten
