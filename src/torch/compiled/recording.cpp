#include "torch/compiled/recording.h"

#include <ATen/EmptyTensor.h>

#include "launch/recorder.h"
#include "torch/device/generator.h"
#include "torch/device/memory.h"
#include "torch/precision.h"

namespace ocl::aten {
namespace {

using launch::kWidestAlignment;

// A replay may write to any input, so a copy-on-write clone gets memory of its own here.
runtime::Address start_of(const Tensor& tensor) {
  return address_of(tensor.storage().mutable_data()) + tensor.storage_offset() * tensor.itemsize();
}

// A replay does not know which inputs it writes, so none may be copy-on-write.
void prepare_inputs(const Recording::Tensors& inputs) {
  for (const Tensor& input : inputs) {
    if (is_copy_on_write(input)) prepare_write(input);
    address_of(input);  // checks the storage
  }
}

IntArrayRef as_array(const Dims& dims) { return {dims.data(), dims.size()}; }

}  // namespace

Recording::Layout::Layout(const Tensor& tensor)
    : sizes(dims(tensor.sizes())), strides(dims(tensor.strides())), options(tensor.options()) {}

bool Recording::Layout::is_of(const Tensor& tensor) const {
  return tensor.sizes() == as_array(sizes) && tensor.strides() == as_array(strides) &&
         tensor.dtype() == options.dtype() && tensor.device() == options.device() &&
         tensor.storage().nbytes() >=
             at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize(),
                                              tensor.storage_offset());
}

std::optional<Recording> Recording::make(int device, const Tensors& inputs,
                                         const std::function<Tensors()>& function) {
  prepare_inputs(inputs);
  Recording made;
  made.device_ = device;
  made.stream_ = runtime::current_stream(device);
  std::vector<launch::Recorder::Input> regions;
  std::unordered_map<const void*, size_t> first_aliases;
  for (const Tensor& input : inputs) {
    const c10::Storage& storage = input.storage();
    const size_t first =
        first_aliases.emplace(storage.mutable_data(), regions.size()).first->second;
    regions.push_back(
        {start_of(input), address_of(storage.data()), static_cast<int64_t>(storage.nbytes())});
    made.inputs_.push_back({Layout(input), start_of(input) % kWidestAlignment, first,
                            start_of(input) - start_of(inputs[first])});
  }

  const at::Generator& generator = default_generator(static_cast<c10::DeviceIndex>(device));
  const uint64_t draws = generator.get_offset();
  launch::Recorder recorder(device, std::move(regions));
  for (const Tensor& result : function()) {
    if (result.device() != generator.device() || result.is_conj() || result.is_neg()) {
      return std::nullopt;
    }
    Result& it =
        made.results_.emplace_back(Result{Layout(result), recorder.keep(start_of(result))});
    const auto same = std::ranges::find_if(inputs, [&](auto& in) { return in.is_same(result); });
    if (same != inputs.end()) it.input = same - inputs.begin();
    if (!it.place.region && result.numel() > 0) it.constant = result;
  }
  std::optional<launch::Replay> replay = recorder.finish();
  if (!replay || generator.get_offset() != draws) return std::nullopt;
  made.replay_ = std::move(*replay);
  return made;
}

Recording::Settings Recording::current_settings() {
  const kernels::Precision precision = matmul_precision();
  return {precision.allows_tf32, precision.allows_half_sums, convolution_allows_tf32(),
          at::globalContext().deterministicAlgorithms()};
}

int64_t Recording::bytes() const {
  const std::vector<int64_t>& results = replay_.result_bytes();
  return std::accumulate(results.begin(), results.end(), replay_.arena_bytes());
}

bool Recording::fits(const Tensors& inputs) const {
  if (settings_ != current_settings()) return false;
  if (inputs.size() != inputs_.size() || runtime::current_stream(device_) != stream_) return false;
  prepare_inputs(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Input& it = inputs_[i];
    const runtime::Address start = start_of(inputs[i]);
    if (!it.layout.is_of(inputs[i]) || start % kWidestAlignment != it.misalignment ||
        start - start_of(inputs[it.first_alias]) != it.distance) {
      return false;
    }
  }
  return true;
}

std::optional<Recording::Tensors> Recording::run(const Tensors& inputs) const {
  Tensors owners = inputs;
  const auto bytes = at::TensorOptions(at::kByte).device(kOcl, device_);
  try {
    for (const int64_t size : replay_.result_bytes()) owners.push_back(allocate({size}, bytes));
    allocate({replay_.arena_bytes()}, bytes);  // the replay finds it in the cache
  } catch (const c10::OutOfMemoryError&) {
    return std::nullopt;
  }
  std::vector<runtime::Address> regions;
  regions.reserve(owners.size() + 1);
  std::ranges::transform(owners, std::back_inserter(regions), start_of);
  replay_.run(std::move(regions));

  Tensors results;
  for (const auto& [layout, place, input, constant] : results_) {
    if (input) {
      results.push_back(inputs[*input]);
    } else if (place.region) {
      const Tensor& owner = owners[*place.region];
      const int64_t first = owner.storage_offset() * owner.element_size() + place.offset;
      Tensor& result = results.emplace_back(allocate({0}, layout.options));
      c10::TensorImpl& impl = *result.unsafeGetTensorImpl();
      impl.set_storage_keep_dtype(owner.storage());
      impl.set_sizes_and_strides(as_array(layout.sizes), as_array(layout.strides),
                                 first / result.element_size());
    } else {
      results.push_back(constant.defined() ? constant
                                           : allocate(as_array(layout.sizes),
                                                      as_array(layout.strides), layout.options));
    }
  }
  return results;
}

}  // namespace ocl::aten
