#include "torch/device/guard.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "torch/errors.h"
#include "torch/tensors.h"
#include "torch/versions.h"

namespace ocl::aten {
namespace {

thread_local c10::DeviceIndex current_index = 0;

struct RecordedEvent {
  runtime::Event event;
  c10::DeviceIndex device;
};

const RecordedEvent& recorded(void* handle) { return *static_cast<RecordedEvent*>(handle); }

// A device has one queue, and every stream is that queue: all the order that streams ask for holds.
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
    current_index = device.index();
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    with_torch_errors([&] { launch::launcher(resolve({kOcl, index}).index()).synchronize(); });
  }

  c10::Stream getStream(c10::Device device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, resolve(device));
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return getStream(device);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*urgent*/) const override {
    return getStream(device);
  }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  bool queryStream(const c10::Stream& stream) const override {
    return runtime::device(stream.device_index()).queue().is_idle();
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    synchronizeDevice(stream.device_index());
  }

  void record(void** handle, const c10::Stream& stream, c10::DeviceIndex /*index*/,
              c10::EventFlag flag) const override {
    const c10::DeviceIndex device = stream.device_index();
    auto* event =
        new RecordedEvent{runtime::device(device).queue().record(asks_for_timing(flag)), device};
    destroyEvent(std::exchange(*handle, event), device);
  }
  void destroyEvent(void* handle, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<RecordedEvent*>(handle);
  }
  bool queryEvent(void* handle) const override {
    return handle == nullptr || recorded(handle).event.is_done();
  }
  void synchronizeEvent(void* handle) const override {
    if (handle != nullptr) recorded(handle).event.wait();
  }
  // Devices share no context, so one waits for another through the host.
  void block(void* handle, const c10::Stream& stream) const override {
    if (handle != nullptr && recorded(handle).device != stream.device_index()) {
      synchronizeEvent(handle);
    }
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    TORCH_CHECK(start != nullptr && end != nullptr, "Both events must be recorded first.");
    using Milliseconds = std::chrono::duration<double, std::milli>;
    return Milliseconds(recorded(end).event.time_since(recorded(start).event)).count();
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
