#pragma once

#include <map>

#include "launch/counters.h"
#include "runtime/backlog.h"
#include "torch/aten.h"
#include "torch/device/draw_log.h"

// An operator may return while its kernels are still being built (runtime/backlog.h). This keeps
// what is needed to call it again if the driver refuses one, without keeping its tensors alive.
namespace ocl::aten {

// Tensors at the same addresses as others, which own nothing. Those of the host are copied.
class Snapshots {
 public:
  at::Tensor of(const at::Tensor& tensor);
  // False if one of them could not be taken.
  bool are_whole() const { return are_whole_; }

 private:
  std::map<const c10::StorageImpl*, c10::Storage> storages_;
  bool are_whole_ = true;
};

// Above autograd, a kernel may leave results in the graph that it does not return.
inline bool is_below_autograd() {
  return c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality);
}

// Otherwise the fallback could not fill in what the operator has returned.
bool has_results_like_the_cpus(const c10::OperatorHandle& op);

// The scope of an operator's kernel.
class OperatorCall {
 public:
  explicit OperatorCall(bool can_repeat) : operation_(can_repeat) {
    if (operation_.is_outermost()) draws_.emplace();
  }

  // Runs the kernel, and again if it has to start again. `keep` then calls one of the two below.
  template <class Run, class Keep>
  decltype(auto) run(const Run& run, const Keep& keep) {
    for (const int64_t launches = launch::own_launches;; launch::own_launches = launches) {
      try {
        if constexpr (std::is_void_v<decltype(run())>) {
          run();
          if (operation_.has_backlog()) keep();
          return;
        } else {
          decltype(auto) result = run();
          if (operation_.has_backlog()) keep(result);
          return result;
        }
      } catch (...) {
        prepare_to_start_again();
      }
    }
  }

  void keep(const c10::OperatorHandle& op, const torch::jit::Stack& arguments,
            const std::vector<at::Tensor>& results);
  void keep(const Snapshots& snapshots, std::function<void()> repeat);

 private:
  // Or else throws the current exception on.
  void prepare_to_start_again();

  runtime::backlog::Operation operation_;
  std::optional<DrawLog> draws_;
};

// The tensors among an operator's results, in order.
std::vector<at::Tensor> tensors_in(const torch::jit::Stack& results);

}  // namespace ocl::aten
