#include "runtime/host_memory.h"

#include <bit>
#include <cstdlib>

#include "runtime/allocator.h"
#include "runtime/host_room.h"
#include "runtime/opencl.h"

namespace ocl::runtime {
namespace {

constexpr size_t kPlainAlignment = 4096;

enum class Change : uint8_t { Pinned, Lent, Returned, Unpinned };

void count(Change change, size_t bytes) {
  HostMemory::with_stats([change, bytes](MemoryStats& stats) {
    const bool is_loan = change == Change::Lent || change == Change::Returned;
    const auto apply =
        change == Change::Pinned || change == Change::Lent ? &Usage::add : &Usage::remove;
    ((is_loan ? stats.allocations : stats.segments).*apply)(1);
    ((is_loan ? stats.allocated_bytes : stats.reserved_bytes).*apply)(static_cast<int64_t>(bytes));
  });
}

}  // namespace

struct HostMemory::Block {
  // The driver's, or else our own.
  cl::Buffer buffer;
  std::unique_ptr<void, void (*)(void*)> plain = {nullptr, std::free};
  size_t bytes = 0;
};

HostMemory::HostMemory(const Connection& connection) : connection_(with_new_queue(connection)) {}

HostMemory::~HostMemory() = default;

void* HostMemory::allocate(size_t bytes) {
  const auto largest = static_cast<size_t>(connection_->info.max_allocation_bytes);
  if (bytes > std::bit_floor(largest)) return nullptr;
  bytes = std::bit_ceil(bytes);
  const std::lock_guard lock(mutex_);
  if (const auto kept = free_.find(bytes); kept != free_.end()) {
    count(Change::Lent, bytes);
    return free_.extract(kept).mapped();
  }
  if (host_room_for(static_cast<int64_t>(bytes)) == Room::None) return nullptr;
  auto block = std::make_unique<Block>();
  block->bytes = bytes;
  void* pointer = nullptr;
  if (connection_->info.faults.maps_through_copy) {
    // Its mapping would be no nearer to the device, and would take the memory twice.
    block->plain.reset(std::aligned_alloc(kPlainAlignment, std::max(bytes, kPlainAlignment)));
    pointer = block->plain.get();
  } else {
    try {
      block->buffer = cl::Buffer(connection_->context, CL_MEM_ALLOC_HOST_PTR, bytes);
      pointer = connection_->queue().enqueueMapBuffer(block->buffer, CL_TRUE,
                                                      CL_MAP_READ | CL_MAP_WRITE, 0, bytes);
    } catch (const cl::Error&) {
      return nullptr;
    }
  }
  if (pointer == nullptr) return nullptr;
  blocks_[pointer] = std::move(block);
  count(Change::Pinned, bytes);
  count(Change::Lent, bytes);
  return pointer;
}

void HostMemory::free(void* pointer) {
  const std::lock_guard lock(mutex_);
  count(Change::Returned, free_.emplace(blocks_.at(pointer)->bytes, pointer)->first);
}

void HostMemory::empty_cache() {
  const std::lock_guard lock(mutex_);
  checked(connection_->info, [&] {
    for (auto kept = free_.begin(); kept != free_.end(); kept = free_.erase(kept)) {
      const auto [bytes, pointer] = *kept;
      const Block& block = *blocks_.at(pointer);
      if (!block.plain) connection_->queue().enqueueUnmapMemObject(block.buffer, pointer);
      blocks_.erase(pointer);
      count(Change::Unpinned, bytes);
    }
    connection_->finish();
  });
}

void HostMemory::with_stats(const std::function<void(MemoryStats&)>& use) {
  static std::mutex mutex;
  static MemoryStats stats;
  const std::lock_guard lock(mutex);
  use(stats);
}

}  // namespace ocl::runtime
