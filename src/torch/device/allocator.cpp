#include "torch/device/allocator.h"

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/COW.h>

#include "runtime/per_device.h"
#include "torch/device/guard.h"
#include "torch/device/lent_blocks.h"
#include "torch/device/streams.h"
#include "torch/device/threads.h"
#include "torch/errors.h"
#include "torch/tensors.h"

namespace ocl::aten {
namespace {

using c10::CachingAllocator::StatArray;

constinit runtime::PerDevice<LentBlocks> lent_blocks;

// `change` is 1 just after allocating, and -1 just before freeing.
void tell_profiler(c10::DeviceIndex index, void* pointer, int change) {
  if (pointer == nullptr || !c10::memoryProfilingEnabled()) return;
  const runtime::Allocator& allocator = runtime::opened_device(index)->allocator();
  const int64_t bytes = change * allocator.size_of(address_of(pointer));
  const runtime::MemoryStats stats = allocator.stats();
  c10::reportMemoryUsageToProfiler(pointer, bytes,
                                   stats.allocated_bytes.current + std::min<int64_t>(bytes, 0),
                                   stats.reserved_bytes.current, {kOcl, index});
}

void free_on(c10::DeviceIndex index, void* pointer) {
  if (runtime::is_in_bad_fork()) return;  // another thread of the parent may have held the lock
  tell_profiler(index, pointer, -1);
  record_release(pointer);
  lent_blocks.find(index)->free(address_of(pointer));
}

// PyTorch tells a deleter nothing but the pointer, so each device has its own.
template <size_t... kIndex>
constexpr std::array<c10::DeleterFnPtr, sizeof...(kIndex)> deleters(
    std::index_sequence<kIndex...> /*indices*/) {
  return {[](void* pointer) { free_on(kIndex, pointer); }...};
}
constexpr auto kDeleters = deleters(std::make_index_sequence<runtime::kMaxDevices>());

StatArray as_stats(const runtime::Usage& usage) {
  StatArray stats;
  stats[static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE)] = as_stat(usage);
  return stats;
}

runtime::Allocator& allocator_of(c10::DeviceIndex index) {
  return runtime::device(index).allocator();
}

runtime::Address allocate_on(c10::DeviceIndex index, int64_t bytes) {
  runtime::Device& device = runtime::device(index);
  LentBlocks& lent = lent_blocks.get(index);
  lent.collect(/*waits=*/false);
  try {
    return device.allocate(bytes);
  } catch (const OutOfMemory&) {
    if (!lent.collect(/*waits=*/true)) throw;
    return device.allocate(bytes);
  }
}

class Allocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    const c10::DeviceIndex index = current_device();
    const runtime::Address address =
        with_torch_errors([&] { return allocate_on(index, static_cast<int64_t>(bytes)); });
    void* pointer = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    tell_profiler(index, pointer, 1);
    record_write(pointer);
    return {pointer, pointer, kDeleters[index], c10::Device(kOcl, index)};
  }

  void copy_data(void* destination, const void* source, size_t bytes) const override {
    runtime::device(current_device())
        .queue()
        .copy(address_of(destination), address_of(source), bytes);
  }

  bool initialized() override { return !runtime::opened_devices().empty(); }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    for (int index = 0; index < runtime::kMaxDevices && !runtime::is_in_bad_fork(); ++index) {
      if (LentBlocks* lent = lent_blocks.find(index)) lent->collect(/*waits=*/true);
    }
    for (runtime::Device* device : runtime::opened_devices()) device->allocator().empty_cache();
  }

  void recordStream(const c10::DataPtr& memory, c10::Stream stream) override {
    record_stream(memory, stream);
  }

  // OpenCL does not tell what other processes hold.
  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const int64_t total = runtime::device_info(index).memory_bytes;
    return {total - allocator_of(index).stats().reserved_bytes.current, total};
  }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const runtime::MemoryStats own = allocator_of(index).stats();
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocation = stats.active = as_stats(own.allocations);
    stats.allocated_bytes = stats.active_bytes = as_stats(own.allocated_bytes);
    stats.segment = as_stats(own.segments);
    stats.reserved_bytes = as_stats(own.reserved_bytes);
    stats.num_alloc_retries = own.retries;
    stats.num_ooms = own.failures;
    stats.num_device_alloc = own.segments.allocated;
    stats.num_device_free = own.segments.freed;
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override {
    allocator_of(index).reset_totals();
  }
  void resetPeakStats(c10::DeviceIndex index) override { allocator_of(index).reset_peaks(); }
};

}  // namespace

c10::CachingAllocator::Stat as_stat(const runtime::Usage& usage) {
  c10::CachingAllocator::Stat stat;
  stat.current = usage.current;
  stat.peak = usage.peak;
  stat.allocated = usage.allocated;
  stat.freed = usage.freed;
  return stat;
}

c10::Allocator& device_allocator() {
  static auto* allocator = new Allocator();  // tensors may outlive static destructors
  return *allocator;
}

// Another device's stream reaches this memory only through copies, which have ended by then.
void record_stream(const c10::DataPtr& memory, const c10::Stream& stream) {
  const int number = number_of(stream);
  if (memory.get() == nullptr || memory.device() != stream.device()) return;
  const bool is_shared = c10::impl::cow::is_cow_data_ptr(memory);  // ours, under another deleter
  if (memory.get_deleter() != kDeleters[stream.device_index()] && !is_shared) return;
  lent_blocks.get(stream.device_index()).lend(address_of(memory.get()), number);
}

REGISTER_ALLOCATOR(kOcl, &device_allocator())

}  // namespace ocl::aten
