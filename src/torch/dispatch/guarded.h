#pragma once

#include "torch/dispatch/signature.h"

namespace ocl::aten {

// What the dispatcher calls for each of our operators. A kernel that throws Unsupported hands the
// call to its recovery.
class Guarded {
 public:
  Guarded(const c10::OperatorHandle& op, Signature signature, ErasedKernel kernel);

  void call(Addresses arguments, void* slot) const;
  void call_boxed(torch::jit::Stack& stack) const;

 private:
  torch::jit::Stack boxed(Addresses arguments) const;
  void prepare(Addresses arguments) const;

  c10::OperatorHandle op_;
  Signature signature_;
  ErasedKernel kernel_;
  bool takes_complex_;
  bool can_repeat_;
  uint64_t written_;
};

struct GuardedFunctor : c10::OperatorKernel {
  explicit GuardedFunctor(const Guarded& guarded);
  ~GuardedFunctor() override;

  Guarded guarded;
};

// A Guarded with the operator's C++ signature.
template <class Result, class... Args>
struct Unboxed {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the operator's own signature
  Result operator()(Args... arguments) const {
    const void* const addresses[] = {&arguments...};
    Slot<Result> slot;
    guarded.call(addresses, &slot);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the call has filled it
    if constexpr (!std::is_void_v<Result>) return std::get<0>(*std::move(slot));
  }

  const Guarded& guarded;
};

}  // namespace ocl::aten

// PyTorch would write a boxed form for each signature. With these two, all share `call_boxed`.
namespace c10::impl {

template <class Result, class... Args>
class detail::WrapFunctionIntoRuntimeFunctor_<ocl::aten::Unboxed<Result, Args...>, Result,
                                              guts::typelist::typelist<Args...>>
    final : public ocl::aten::GuardedFunctor {
 public:
  using Unboxed = ocl::aten::Unboxed<Result, Args...>;

  explicit WrapFunctionIntoRuntimeFunctor_(Unboxed unboxed) : GuardedFunctor(unboxed.guarded) {}

  Result operator()(Args... arguments) {
    return Unboxed{guarded}(std::forward<Args>(arguments)...);
  }
};

template <std::derived_from<ocl::aten::GuardedFunctor> Functor>
struct make_boxed_from_unboxed_functor<Functor, false> {
  static void call(OperatorKernel* functor, const OperatorHandle& /*op*/, DispatchKeySet /*keys*/,
                   Stack* stack) {
    static_cast<ocl::aten::GuardedFunctor*>(functor)->guarded.call_boxed(*stack);
  }
};

}  // namespace c10::impl
