#include "torch/device/guard.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "launch/targets.h"
#include "torch/device/allocator.h"
#include "torch/device/autograd_threads.h"
#include "torch/device/streams.h"
#include "torch/errors.h"
#include "torch/tensors.h"
#include "torch/versions.h"

namespace ocl::aten {
namespace {

thread_local c10::DeviceIndex current_index = 0;

// Whoever has seen an event end may use what came before it, so its kernels' reports come along.
struct Recorded {
  runtime::Event event;
  launch::Reports& reports;
};

const runtime::Event& recorded(void* handle) { return static_cast<Recorded*>(handle)->event; }

void check_reports(void* handle) {
  with_torch_errors([&] { static_cast<Recorded*>(handle)->reports.check_arrived(); });
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kOcl; }
  c10::DeviceIndex deviceCount() const noexcept override { return device_count(); }

  c10::Device getDevice() const override { return {kOcl, current_index}; }
  void setDevice(c10::Device device) const override { exchangeDevice(device); }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {kOcl, exchange_device(resolve(device).index())};
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) current_index = device.index();
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    with_torch_errors([&] { launch::launcher(resolve({kOcl, index}).index()).synchronize(); });
  }
  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    const bool has_float64 = launch::target_for(runtime::device_info(resolve(device).index())).fp64;
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = 0;
    auto& types = capability.capability_data.supported_scalar_types;
    types.has_Bool = types.has_Char = types.has_Short = types.has_Int = types.has_Long = 1;
    types.has_Byte = types.has_UInt16 = types.has_UInt32 = types.has_UInt64 = 1;
    types.has_Half = types.has_BFloat16 = types.has_Float = 1;
    types.has_ComplexHalf = types.has_ComplexFloat = 1;
    types.has_Double = types.has_ComplexDouble = has_float64 ? 1 : 0;
    return capability;
  }

  c10::Stream getStream(c10::Device device) const override {
    const c10::DeviceIndex index = resolve(device).index();
    if (index != current_index) runtime::device_info(index);  // throws if there is none
    return make_stream(device, runtime::current_stream(index));
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return make_stream(device, 0); }
  // OpenCL's queues have no priorities.
  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return next_pooled_stream(device);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*urgent*/) const override {
    return next_pooled_stream(device);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    watch_for_autograd();  // it sets the stream of each node
    const int number = number_of(stream);
    return make_stream(stream.device(), runtime::exchange_stream(stream.device_index(), number));
  }
  bool queryStream(const c10::Stream& stream) const override {
    if (!queue_of(stream).is_idle()) return false;
    const int number = number_of(stream);
    with_torch_errors([&] { launch::launcher(stream.device_index()).reports().check(number); });
    return true;
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    const int number = number_of(stream);
    with_torch_errors([&] { launch::launcher(stream.device_index()).synchronize(number); });
  }
  void recordDataPtrOnStream(const c10::DataPtr& memory, const c10::Stream& stream) const override {
    record_stream(memory, stream);
  }

  void record(void** handle, const c10::Stream& stream, c10::DeviceIndex index,
              c10::EventFlag flag) const override {
    runtime::Queue& queue = queue_of(stream);
    launch::Reports& reports = launch::launcher(stream.device_index()).reports();
    reports.post(number_of(stream));
    auto* event = new Recorded{queue.record(asks_for_timing(flag)), reports};
    destroyEvent(std::exchange(*handle, event), index);
  }
  void destroyEvent(void* handle, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Recorded*>(handle);
  }
  bool queryEvent(void* handle) const override {
    if (handle == nullptr) return true;
    if (!recorded(handle).is_done()) return false;
    check_reports(handle);
    return true;
  }
  void synchronizeEvent(void* handle) const override {
    if (handle == nullptr) return;
    recorded(handle).wait();
    check_reports(handle);
  }
  void block(void* handle, const c10::Stream& stream) const override {
    if (handle != nullptr) queue_of(stream).wait_for(recorded(handle));
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    TORCH_CHECK(start != nullptr && end != nullptr, "Both events must be recorded first.");
    using Milliseconds = std::chrono::duration<double, std::milli>;
    return Milliseconds(recorded(end).time_since(recorded(start))).count();
  }
};

}  // namespace

c10::DeviceIndex current_device() { return current_index; }

c10::DeviceIndex exchange_device(c10::DeviceIndex index) {
  if (index != current_index) runtime::device_info(index);  // throws if there is none
  return std::exchange(current_index, index);
}

c10::Device resolve(c10::Device device) {
  return device.has_index() ? device : c10::Device(kOcl, current_index);
}

c10::DeviceIndex device_count() noexcept {
  try {
    return static_cast<c10::DeviceIndex>(runtime::device_count());
  } catch (const std::exception&) {
    return 0;
  }
}

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

}  // namespace ocl::aten
