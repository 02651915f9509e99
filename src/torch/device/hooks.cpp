#include <ATen/detail/PrivateUse1HooksInterface.h>

#include "torch/device/generator.h"
#include "torch/device/guard.h"
#include "torch/device/memory.h"
#include "torch/device/pinned_memory.h"

namespace ocl::aten {
namespace {

using c10::DeviceIndex;

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return device_count() > 0; }
  bool hasPrimaryContext(DeviceIndex index) const override {
    return runtime::opened_device(index) != nullptr;
  }

  DeviceIndex deviceCount() const override { return device_count(); }
  DeviceIndex getCurrentDevice() const override { return current_device(); }
  void setCurrentDevice(DeviceIndex index) const override { exchange_device(index); }
  DeviceIndex exchangeDevice(DeviceIndex index) const override { return exchange_device(index); }
  DeviceIndex maybeExchangeDevice(DeviceIndex index) const override {
    return exchange_device(index);
  }

  const at::Generator& getDefaultGenerator(DeviceIndex index) const override {
    return default_generator(index);
  }
  at::Generator getNewGenerator(DeviceIndex index) const override { return make_generator(index); }

  c10::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator(); }
  bool isPinnedPtr(const void* pointer) const override { return is_pinned(pointer); }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

}  // namespace

// Runs when the library loads, as the operators' registrations do.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  std::ignore = library;
  static Hooks hooks;
  at::RegisterPrivateUse1HooksInterface(&hooks);
}
}  // namespace ocl::aten
