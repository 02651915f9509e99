#pragma once

#include <cstdint>
#include <map>
#include <memory_resource>
#include <mutex>
#include <set>
#include <tuple>

#include "runtime/address.h"
#include "runtime/device_info.h"

namespace ocl::runtime {

class SegmentSource {
 public:
  virtual ~SegmentSource() = default;
  // Null if the device has no room.
  virtual Address acquire(int64_t bytes) = 0;
  virtual void release(Address start) = 0;
};

struct Usage {
  int64_t current = 0;
  int64_t peak = 0;
  int64_t allocated = 0;
  int64_t freed = 0;

  void add(int64_t amount);
  void remove(int64_t amount);
};

struct MemoryStats {
  Usage allocations;
  Usage allocated_bytes;
  Usage segments;
  Usage reserved_bytes;
  int64_t retries = 0;
  int64_t failures = 0;

  void reset_peaks();
  void reset_totals();
};

// Cuts blocks out of segments, best fit first, and keeps the segments. Each stream has its own, so
// a freed block can be handed out at once: the stream's queue runs in order.
class Allocator {
 public:
  static constexpr int64_t kAlignment = 512;

  Allocator(SegmentSource& source, const DeviceInfo& device)
      : source_(source), device_(device), limit_(device.memory_bytes) {}

  // Null for 0 bytes. Empties the cache before it throws OutOfMemory.
  Address allocate(int64_t bytes, int stream = 0);
  void free(Address address);
  int64_t size_of(Address allocated) const;
  void empty_cache();
  // From now on, each block is a segment, and is given back when it is freed.
  void stop_caching() { caches_ = false; }
  // Of reserved memory; at most the device's.
  void set_limit(int64_t bytes);
  int64_t limit() const;

  MemoryStats stats() const;
  void reset_peaks();
  void reset_totals();

 private:
  // Small blocks have segments of their own, so that they do not pin large ones.
  struct Pool {
    int stream;
    bool is_small;
    bool is_out_of_turn;  // see backlog.h

    auto operator<=>(const Pool&) const = default;
  };
  struct Block {
    int64_t bytes;
    Pool pool;
    bool is_free;
  };
  using Blocks = std::pmr::map<Address, Block>;
  using FreeBlock = std::tuple<Pool, int64_t, Address>;

  Blocks::iterator take_free_block(Pool pool, int64_t bytes);
  Blocks::iterator add_segment(Pool pool, int64_t bytes, std::unique_lock<std::mutex>& lock);
  Address acquire(int64_t bytes);
  bool is_free_neighbour(Blocks::iterator block, Address of) const;
  void list_as_free(Blocks::iterator block);
  void unlist(Blocks::iterator block);
  void release_free_segments();

  SegmentSource& source_;
  const DeviceInfo& device_;
  int64_t limit_;
  bool caches_ = true;
  mutable std::mutex mutex_;
  std::pmr::unsynchronized_pool_resource nodes_;
  Blocks blocks_{&nodes_};
  std::pmr::set<FreeBlock> free_{&nodes_};
  MemoryStats stats_;
};

}  // namespace ocl::runtime
