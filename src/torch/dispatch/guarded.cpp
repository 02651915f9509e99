#include "torch/dispatch/guarded.h"

#include "launch/counters.h"
#include "torch/dispatch/complex_operators.h"
#include "torch/dispatch/debug_log.h"
#include "torch/dispatch/recovery.h"
#include "torch/dispatch/repetition.h"
#include "torch/dispatch/writes.h"
#include "torch/errors.h"

namespace ocl::aten {

Guarded::Guarded(const c10::OperatorHandle& op, Signature signature, ErasedKernel kernel)
    : op_(op),
      signature_(signature),
      kernel_(std::move(kernel)),
      takes_complex_(takes_complex(op)),
      can_repeat_(has_results_like_the_cpus(op)),
      written_(written_arguments(op.schema())) {}

void Guarded::call(Addresses arguments, void* slot) const {
  if (debug_level() > 1) log_call(op_.operator_name());
  const int64_t launches = launch::own_launches;
  c10::BoxedKernel another_way;
  try {
    prepare(arguments);
    OperatorCall call(can_repeat_ && is_below_autograd());
    return call.run([&] { kernel_(arguments, slot); },
                    [&] {
                      torch::jit::Stack results;
                      signature_.result().box(slot, results);
                      call.keep(op_, boxed(arguments), tensors_in(results));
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
  torch::jit::Stack stack = boxed(arguments);
  another_way.callBoxed(op_, {}, &stack);
  signature_.result().unbox(stack, op_.schema(), arguments, slot);
}

void Guarded::call_boxed(torch::jit::Stack& stack) const {
  const size_t count = signature_.parameters.size();
  c10::SmallVector<std::shared_ptr<const void>, 16> unboxed;
  c10::SmallVector<const void*, 16> arguments;
  for (size_t i = 0; i < count; ++i) {
    unboxed.push_back(signature_.parameter(i).unbox(torch::jit::peek(stack, i, count)));
    arguments.push_back(unboxed.back().get());
  }
  const std::shared_ptr<void> slot = signature_.result().make_slot();
  call(arguments.data(), slot.get());
  // Apart from the stack, because the result may refer into it.
  torch::jit::Stack results;
  signature_.result().box(slot.get(), results);
  torch::jit::drop(stack, count);
  std::ranges::move(results, std::back_inserter(stack));
}

torch::jit::Stack Guarded::boxed(Addresses arguments) const {
  torch::jit::Stack stack;
  for (size_t i = 0; i < signature_.parameters.size(); ++i) {
    stack.push_back(signature_.parameter(i).box(arguments[i]));
  }
  return stack;
}

void Guarded::prepare(Addresses arguments) const {
  for (size_t i = 0; !takes_complex_ && i < signature_.parameters.size(); ++i) {
    require<Unsupported>(!signature_.parameter(i).holds_complex(arguments[i]),
                         "it has no kernel for complex numbers");
  }
  for (size_t i = 0; written_ >> i != 0; ++i) {
    if ((written_ >> i & 1) != 0) signature_.parameter(i).prepare_writes(arguments[i]);
  }
}

GuardedFunctor::GuardedFunctor(const Guarded& guarded) : guarded(guarded) {}
GuardedFunctor::~GuardedFunctor() = default;

}  // namespace ocl::aten
