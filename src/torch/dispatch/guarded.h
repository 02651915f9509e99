#pragma once

#include <functional>

#include "launch/counters.h"
#include "torch/dispatch/complex_operators.h"
#include "torch/dispatch/debug_log.h"
#include "torch/dispatch/recovery.h"
#include "torch/dispatch/repetition.h"
#include "torch/dispatch/writes.h"
#include "torch/errors.h"

namespace ocl::aten {

// What the dispatcher calls for each of our operators. A kernel that throws Unsupported hands the
// call to its recovery. This is instantiated for each signature, not for each operator.
template <class Result, class... Args>
class Guarded {
 public:
  Guarded(const c10::OperatorHandle& op, std::function<Result(Args...)> kernel)
      : op_(op),
        kernel_(std::move(kernel)),
        takes_complex_(takes_complex(op)),
        can_repeat_(has_results_like_the_cpus(op)),
        written_(written_arguments(op.schema())) {}

  // NOLINTNEXTLINE(performance-unnecessary-value-param): the operator's own signature
  Result operator()(Args... arguments) const {
    if (debug_level() > 1) log_call(op_.operator_name());
    const int64_t launches = launch::own_launches;
    c10::BoxedKernel another_way;
    try {
      require<Unsupported>(takes_complex_ || !(holds_complex(arguments) || ...),
                           "it has no kernel for complex numbers");
      if (written_ != 0) {
        [[maybe_unused]] int position = 0;
        (((written_ >> position++ & 1) != 0 ? prepare_writes(arguments) : void()), ...);
      }
      OperatorCall call(can_repeat_ && is_below_autograd());
      return call.run([&]() -> Result { return kernel_(arguments...); },
                      [&](const auto&... result) {
                        std::vector<at::Tensor> results;
                        (list_tensors(result, results), ...);
                        call.keep(op_, c10::impl::boxArgs<Args...>(arguments...), results);
                      });
    } catch (const Unsupported& unsupported) {
      another_way = recovery_from(unsupported, launches);
    } catch (const Error& error) {
      log_error(op_.operator_name(), error.what());
      throw_for_torch(error, op_.schema().name());
    } catch (const c10::Error& error) {
      log_error(op_.operator_name(), error.what_without_backtrace());
      throw;
    }
    return c10::impl::BoxedKernelWrapper<Result(Args...)>::call(another_way, op_, {}, arguments...);
  }

 private:
  c10::OperatorHandle op_;
  std::function<Result(Args...)> kernel_;
  bool takes_complex_;
  bool can_repeat_;
  uint64_t written_;
};

}  // namespace ocl::aten
