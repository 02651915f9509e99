#pragma once

#include <map>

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

// The scope of an operator's kernel.
class OperatorCall {
 public:
  explicit OperatorCall(bool can_repeat = is_below_autograd()) : operation_(can_repeat) {
    if (operation_.is_outermost()) draws_.emplace();
  }

  // Runs the kernel, and again if it has to start again. `keep` then calls one of the two below.
  template <class Run, class Keep>
  decltype(auto) run(const Run& run, const Keep& keep) {
    while (true) {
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
      } catch (const runtime::backlog::StartAgain&) {
        if (!draws_) throw;
        draws_->rewind();
      }
    }
  }

  void keep(const c10::OperatorHandle& op, const torch::jit::Stack& arguments,
            const std::vector<at::Tensor>& results);
  void keep(const Snapshots& snapshots, std::function<void()> repeat);

 private:
  // Above autograd, a kernel may leave results in the graph that it does not return.
  static bool is_below_autograd() {
    return c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality);
  }

  runtime::backlog::Operation operation_;
  std::optional<DrawLog> draws_;
};

// The tensors of an operator's result, in order.
template <class Result>
void list_tensors(const Result& result, std::vector<at::Tensor>& list) {
  if constexpr (std::is_same_v<Result, at::Tensor>) {
    list.push_back(result);
  } else if constexpr (std::is_same_v<Result, std::vector<at::Tensor>>) {
    list.insert(list.end(), result.begin(), result.end());
  } else if constexpr (requires { std::tuple_size<Result>::value; }) {
    std::apply([&](const auto&... parts) { (list_tensors(parts, list), ...); }, result);
  }
}

}  // namespace ocl::aten
