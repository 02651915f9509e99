#include "torch/dispatch/repetition.h"

#include <c10/util/ScopeExit.h>

#include "torch/dispatch/fallback.h"
#include "torch/dispatch/operator_names.h"
#include "torch/dispatch/values.h"
#include "torch/errors.h"
#include "torch/tensors.h"

namespace ocl::aten {
namespace {

constexpr size_t kLargestHostCopy = size_t{256} << 10;

// Its caller can no longer be told that it stopped half way, so what it writes is saved first.
void call_or_fall_back(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const c10::DispatchKeySet keys(c10::DispatchKey::PrivateUse1);
  const torch::jit::Stack arguments = stack;
  std::vector<std::pair<Tensor, Tensor>> saved;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_written(op.schema().arguments()[i])) continue;
    map_tensors(arguments[i], [&](const Tensor& it) {
      if (!it.is_privateuseone()) return it;
      const Tensor bytes = at::empty({0}, it.options().dtype(at::kByte)).set_(it.storage());
      saved.emplace_back(bytes, bytes.cpu());
      return it;
    });
  }
  try {
    op.redispatchBoxed(keys, &stack);
  } catch (const c10::Error&) {
    if (saved.empty()) throw;
    for (const auto& [bytes, contents] : saved) bytes.copy_(contents);
    stack = arguments;
    cpu_fallback("the driver refused one of its kernels").callBoxed(op, keys, &stack);
  }
}

// Without a kernel where it can be, as the driver might refuse that one too.
void deliver_late(const Tensor& place, const Tensor& result) {
  TORCH_CHECK(place.sizes() == result.sizes(), "A fallback gave the size ", result.sizes(),
              " in place of ", place.sizes());
  if (place.dtype() != result.dtype() || place.strides() != result.strides() ||
      !place.is_non_overlapping_and_dense() || place.is_conj() != result.is_conj() ||
      place.is_neg() != result.is_neg()) {
    place.copy_(result);
  } else {
    runtime::device(place.get_device())
        .queue()
        .copy(address_of(place), address_of(result), place.nbytes());
  }
}

void call_again(const c10::OperatorHandle& op, torch::jit::Stack stack,
                const std::vector<Tensor>& results) {
  call_or_fall_back(op, stack);
  const std::vector<Tensor> fresh = tensors_in(stack);
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_new = results[i].defined() && fresh.at(i).defined() && !results[i].is_cpu() &&
                        !results[i].is_alias_of(fresh[i]);
    if (is_new) deliver_late(results[i], fresh[i]);
  }
}

}  // namespace

std::vector<Tensor> tensors_in(const torch::jit::Stack& results) {
  std::vector<Tensor> tensors;
  for (const c10::IValue& value : results) {
    if (value.isTensor()) tensors.push_back(value.toTensor());
    if (value.isTensorList()) std::ranges::copy(value.toTensorVector(), back_inserter(tensors));
  }
  return tensors;
}

bool has_results_like_the_cpus(const c10::OperatorHandle& op) {
  constexpr std::string_view kOthers[] = {"_embedding_bag", "_embedding_bag_forward_only",
                                          "log_sigmoid_forward"};
  return !is_listed(op.operator_name().name, kOthers);
}

void OperatorCall::prepare_to_start_again() try {
  try {
    throw;
  } catch (const launch::KernelRefused&) {
    // Whether it can recover depends on whether its earlier launches ever run.
    if (operation_.awaits_builds()) runtime::backlog::settle();
    throw;
  }
} catch (const runtime::backlog::StartAgain&) {
  if (!draws_) throw;
  draws_->rewind();
}

Tensor Snapshots::of(const Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  const bool is_plain = tensor.layout() == at::kStrided && !tensor.is_nested() &&
                        !tensor.is_quantized() && !tensor._is_zerotensor() &&
                        tensor.has_storage() && !tensor.key_set().has_any(c10::python_ks);
  if (is_plain && tensor.is_cpu() && tensor.nbytes() <= kLargestHostCopy) {
    Tensor copy = tensor.clone();
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
      copy.unsafeGetTensorImpl()->set_wrapped_number(true);
    }
    return copy;
  }
  if (!is_plain || !tensor.is_privateuseone()) {
    are_whole_ = false;
    return tensor;
  }
  const c10::StorageImpl* original = tensor.storage().unsafeGetStorageImpl();
  c10::Storage& storage = storages_[original];
  if (!storage) {
    storage = c10::Storage({}, original->nbytes(),
                           c10::DataPtr(original->data_ptr().get(), tensor.device()));
  }
  Tensor twin = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(storage), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), tensor.dtype());
  twin.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                    tensor.storage_offset());
  twin._set_conj(tensor.is_conj());
  twin._set_neg(tensor.is_neg());
  return twin;
}

void OperatorCall::keep(const c10::OperatorHandle& op, const torch::jit::Stack& arguments,
                        const std::vector<Tensor>& results) {
  if (!operation_.awaits_builds()) return operation_.finish({});
  Snapshots snapshots;
  torch::jit::Stack stack;
  for (const c10::IValue& argument : arguments) {
    // Only the log's numbers are drawn again, and a generator may own a Python object.
    stack.push_back(argument.isGenerator() ? c10::IValue()
                                           : map_tensors(argument, [&](const Tensor& it) {
                                               return snapshots.of(it);
                                             }));
  }
  std::vector<Tensor> places;
  places.reserve(results.size());
  for (const Tensor& result : results) places.push_back(snapshots.of(result));
  keep(snapshots, [=] { call_again(op, stack, places); });
}

void OperatorCall::keep(const Snapshots& snapshots, std::function<void()> repeat) {
  if (!operation_.awaits_builds() || !draws_) return operation_.finish({});
  if (!snapshots.are_whole()) {
    runtime::backlog::settle();
    return operation_.finish({});
  }
  operation_.finish([repeat = std::move(repeat), streams = draws_->streams()] {
    // Whichever call settles the backlog may be under autocast or a mode.
    const c10::impl::ForceDispatchKeyGuard as_in_a_kernel(
        c10::default_included_set,
        c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
    const DrawLog again(streams);
    const int64_t launches = launch::own_launches;
    const auto take_back = c10::make_scope_exit([&] { launch::own_launches = launches; });
    try {
      with_torch_errors(repeat);  // or that call would take an Unsupported for its own
    } catch (c10::Error& error) {
      TORCH_RETHROW(error, "That operator had returned while its kernels were being built, and ",
                    "later work waits for it. With TORCH_OCL_BUILD_JOBS=0 it raises this itself.");
    }
  });
}

}  // namespace ocl::aten
