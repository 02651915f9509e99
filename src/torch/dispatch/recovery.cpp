#include "torch/dispatch/recovery.h"

#include "launch/counters.h"
#include "launch/launcher.h"
#include "torch/dispatch/fallback.h"
#include "torch/dispatch/values.h"
#include "torch/tensors.h"

namespace ocl::aten {
namespace {

using launch::KernelRefused;

bool is_refusal(const Unsupported& unsupported) {
  return dynamic_cast<const KernelRefused*>(&unsupported) != nullptr;
}

bool writes_what_it_reads(const c10::FunctionSchema& schema, const torch::jit::Stack& stack) {
  const auto arguments = torch::jit::last(stack, schema.arguments().size());
  std::vector<Tensor> read;
  std::vector<Tensor> written;
  for (size_t i = 0; i < arguments.size(); ++i) {
    map_tensors(arguments[i], [&](const Tensor& tensor) {
      if (!tensor.is_privateuseone()) return tensor;
      if (!schema.arguments()[i].is_out()) read.push_back(tensor);
      if (is_written(schema.arguments()[i])) written.push_back(tensor);
      return tensor;
    });
  }
  return std::ranges::find_first_of(read, written, [](const Tensor& a, const Tensor& b) {
           return a.is_alias_of(b);
         }) != read.end();
}

class AfterRefusal final : public c10::OperatorKernel {
 public:
  AfterRefusal(const char* reason, int64_t launches) : reason_(reason), launches_(launches) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) {
    check_repeatable(KernelRefused(reason_), launches_, op.schema(), *stack);
    if (launch::PlainSchedules::are_chosen())
      return cpu_fallback(reason_).callBoxed(op, keys, stack);
    const launch::PlainSchedules plain;
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), stack);
  }

 private:
  std::string reason_;
  int64_t launches_;
};

}  // namespace

c10::BoxedKernel recovery_from(const Unsupported& unsupported, int64_t launches) {
  if (!is_refusal(unsupported)) return cpu_fallback(unsupported.what());
  return c10::BoxedKernel::makeFromFunctor(
      std::make_unique<AfterRefusal>(unsupported.what(), launches));
}

void check_repeatable(const Unsupported& unsupported, int64_t launches,
                      const c10::FunctionSchema& schema, const torch::jit::Stack& stack) {
  if (!is_refusal(unsupported) || launch::own_launches == launches) return;
  TORCH_CHECK(!writes_what_it_reads(schema, stack), schema.name(),
              " stopped half way, and may have changed a part of its arguments, because ",
              unsupported.what());
}

}  // namespace ocl::aten
