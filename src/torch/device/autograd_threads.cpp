#include "torch/device/autograd_threads.h"

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/engine.h>

#include <atomic>

#include "runtime/device.h"
#include "torch/device/guard.h"
#include "torch/tensors.h"

namespace ocl::aten {
namespace {

std::atomic<bool> has_run_backward = false;

}  // namespace

void watch_for_autograd() {
  if (!has_run_backward && torch::autograd::get_current_graph_task_id() >= 0) {
    has_run_backward = true;
  }
}

void let_autograd_leave() {
  // A first pass would start the threads, and starting takes Python's lock too.
  if (!has_run_backward || runtime::is_in_bad_fork()) return;
  const c10::InferenceMode with_autograd(false);
  for (c10::DeviceIndex index = 0; index < device_count(); ++index) {
    if (runtime::opened_device(index) == nullptr) continue;
    // A thread drops one pass before it starts the next, and this one holds nothing of Python's.
    const at::Tensor nothing = at::empty({0}, c10::Device(kOcl, index)).set_requires_grad(true);
    nothing.backward(nothing.detach());
  }
}

}  // namespace ocl::aten
