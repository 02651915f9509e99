#include "runtime/device.h"

#include <pthread.h>

#include "runtime/per_device.h"
#include "runtime/segments.h"

namespace ocl::runtime {
namespace {

std::atomic<bool> forked_with_drivers = false;
constinit PerDevice<Device> devices;

std::unique_ptr<Connection> connect(int index) {
  const DeviceInfo& info = device_info(index);
  const cl::Device& handle = found_devices()[index].handle;
  return checked(info, [&] {
    const cl::Context context(handle);
    const cl::CommandQueue queue(context, handle,
                                 info.has_timestamps ? CL_QUEUE_PROFILING_ENABLE : 0);
    return std::make_unique<Connection>(Connection{info, handle, context, queue});
  });
}

}  // namespace

Device::Device(int index)
    : connection_(connect(index)),
      source_(std::make_unique<BufferSource>(*connection_)),
      queue_(*connection_),
      allocator_(*source_, connection_->info) {}

Device::~Device() = default;

const DeviceInfo& Device::info() const { return connection_->info; }

Address Device::reserve(int64_t bytes) {
  const Address address = source_->acquire(bytes);
  require<OutOfMemory>(address != 0, "Out of memory: {} has no room left.", info().name);
  return address;
}

int device_count() {
  static const int watching = pthread_atfork(nullptr, nullptr, [] { forked_with_drivers = true; });
  require(watching == 0, "pthread_atfork returned error {}", watching);
  return std::min(static_cast<int>(found_devices().size()), kMaxDevices);
}

const DeviceInfo& device_info(int index) {
  const int count = device_count();
  require(count > 0,
          "No OpenCL device is available. Install your GPU's OpenCL driver, or PoCL for the CPU "
          "(Debian: pocl-opencl-icd); `clinfo -l` lists what is installed.");
  if (index < 0 || index >= count) {
    std::vector<std::string> valid;
    valid.reserve(count);
    for (int i = 0; i < count; ++i) valid.push_back(text("ocl:{} ({})", i, device_info(i).name));
    fail("There is no device ocl:{}. Valid devices: {}.", index, join(valid));
  }
  return found_devices()[index].info;
}

Device& device(int index) {
  require(!is_in_bad_fork(),
          "OpenCL cannot be used in a forked child of a process that has used it. Start the child "
          "with multiprocessing's 'spawn' method.");
  return devices.get(index);
}

Device* opened_device(int index) { return devices.find(index); }

std::vector<Device*> opened_devices() {
  std::vector<Device*> opened;
  for (int index = 0; index < kMaxDevices && !is_in_bad_fork(); ++index) {
    if (Device* found = devices.find(index)) opened.push_back(found);
  }
  return opened;
}

bool is_in_bad_fork() { return forked_with_drivers; }

}  // namespace ocl::runtime
