#include "runtime/device.h"

#include <pthread.h>

#include "runtime/backlog.h"
#include "runtime/per_device.h"
#include "runtime/segments.h"

namespace ocl::runtime {
namespace {

std::atomic<bool> forked_with_drivers = false;
constinit PerDevice<Device> devices;
thread_local constinit std::array<uint8_t, kMaxDevices> current_streams = {};

std::unique_ptr<Connection> connect(int index) {
  const DeviceInfo& info = device_info(index);
  const cl::Device& handle = found_devices()[index].handle;
  return checked(
      info, [&] { return std::make_unique<Connection>(index, info, handle, cl::Context(handle)); });
}

}  // namespace

int current_stream(int device) { return current_streams.at(device); }

int exchange_stream(int device, int stream) {
  require(stream >= 0 && stream < kMaxStreams, "There is no stream {}.", stream);
  return std::exchange(current_streams.at(device), stream);
}

Device::Device(int index)
    : connection_(connect(index)),
      host_memory_(*connection_),
      shared_{host_memory_},
      source_(std::make_unique<BufferSource>(*this, *connection_)),
      allocator_(*source_, connection_->info) {
  if (!options::keeps_free_memory()) {
    allocator_.stop_caching();
    backlog::forbid();
  }
  queues_[0] = new Queue(with_new_queue(*connection_), shared_);
}

Device::~Device() = default;

const DeviceInfo& Device::info() const { return connection_->info; }

int Device::current_stream() const { return current_streams[connection_->index]; }

Queue& Device::queue(int stream) {
  if (Queue* opened = queues_.at(stream).load(std::memory_order_acquire)) return *opened;
  backlog::forbid();  // a tensor's destructor may now record an event, and must not throw
  const std::lock_guard lock(opening_mutex_);
  if (queues_[stream] == nullptr) {
    // While the first queue was alone, its uploads could return before they had ended.
    const backlog::OutOfTurn under_a_lock;
    const bool was_alone = !shared_.has_several_queues.exchange(true);
    try {
      if (was_alone) queues_[0].load()->finish();
    } catch (const Error&) {
      shared_.has_several_queues = false;
      throw;
    }
    queues_[stream] = new Queue(with_new_queue(*connection_, stream), shared_);
  }
  return *queues_[stream];
}

void Device::finish() {
  for (const std::atomic<Queue*>& slot : queues_) {
    if (Queue* opened = slot.load(std::memory_order_acquire)) opened->finish();
  }
}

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
  require(count > 0 || !options::visible_devices(),
          "No OpenCL device is available: {} names none. Unset it, and "
          "`torch-ocl devices` lists the valid numbers.",
          options::visible_devices_variable());
  require(count > 0,
          "No OpenCL device is available. Install your GPU's OpenCL driver, or PoCL for the CPU "
          "(Debian: pocl-opencl-icd); `torch-ocl doctor` says what is wrong with those installed.");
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
