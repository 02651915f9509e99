#include "runtime/allocator.h"

#include <algorithm>
#include <array>

#include "runtime/backlog.h"
#include "runtime/observer.h"
#include "support/error.h"
#include "support/numeric.h"

namespace ocl::runtime {
namespace {

constexpr int64_t kWordBytes = 4;  // atomics on narrower types use the whole word
constexpr int64_t kMebibyte = 1 << 20;
constexpr int64_t kLargestSmallBlock = kMebibyte;
constexpr int64_t kSegmentGranule = 2 * kMebibyte;
constexpr int64_t kSharedSegment = 20 * kMebibyte;

int64_t segment_size_for(int64_t bytes) {
  const bool shares = bytes > kLargestSmallBlock && bytes <= kSharedSegment / 2;
  return shares ? kSharedSegment : round_up(bytes, kSegmentGranule);
}

std::string in_mebibytes(int64_t bytes) {
  return text("{:.1f} MiB", static_cast<double>(bytes) / kMebibyte);
}

std::array<Usage*, 4> usages(MemoryStats& stats) {
  return {&stats.allocations, &stats.allocated_bytes, &stats.segments, &stats.reserved_bytes};
}

}  // namespace

void Usage::add(int64_t amount) {
  current += amount;
  allocated += amount;
  peak = std::max(peak, current);
}

void Usage::remove(int64_t amount) {
  current -= amount;
  freed += amount;
}

void MemoryStats::reset_peaks() {
  for (Usage* usage : usages(*this)) usage->peak = usage->current;
}

void MemoryStats::reset_totals() {
  for (Usage* usage : usages(*this)) usage->allocated = usage->freed = 0;
  retries = failures = 0;
}

Address Allocator::allocate(int64_t bytes, int stream) {
  if (bytes == 0) return 0;
  if (bytes < 0 || bytes > device_.max_allocation_bytes) {
    fail<OutOfMemory>(
        "Out of memory: tried to allocate {}, but {} allows at most {} in one piece.{}",
        in_mebibytes(bytes), device_.name, in_mebibytes(device_.max_allocation_bytes),
        device_.is_on_mesa() ? " That limit is Mesa's, and a vendor's own driver allows more."
                             : "");
  }
  // Without the cache a buffer ends with its tensor, so that a checker sees the smallest overrun.
  bytes = round_up(bytes, caches_ ? kAlignment : kWordBytes);
  const Pool pool = {stream, bytes <= kLargestSmallBlock, backlog::OutOfTurn::is_active()};

  std::unique_lock lock(mutex_);
  auto found = take_free_block(pool, bytes);
  if (found == blocks_.end()) found = add_segment(pool, bytes, lock);
  auto& [address, block] = *found;
  const int64_t spare = block.bytes - bytes;
  if (spare > (pool.is_small ? 0 : kLargestSmallBlock)) {
    block.bytes = bytes;
    list_as_free(blocks_.emplace_hint(std::next(found), address + bytes, Block{spare, pool, true}));
  }
  block.is_free = false;
  stats_.allocations.add(1);
  stats_.allocated_bytes.add(block.bytes);
  if (observer != nullptr) observer->on_allocate(*this, address, round_up(bytes, kAlignment));
  return address;
}

void Allocator::free(Address address) {
  if (address == 0) return;
  const std::lock_guard lock(mutex_);
  auto block = blocks_.find(address);
  require(block != blocks_.end() && !block->second.is_free, "{:#x} is not allocated", address);
  if (observer != nullptr) observer->on_free(address);
  stats_.allocations.remove(1);
  stats_.allocated_bytes.remove(block->second.bytes);

  if (const auto next = std::next(block); is_free_neighbour(next, address)) {
    unlist(next);
    block->second.bytes += next->second.bytes;
    blocks_.erase(next);
  }
  if (block != blocks_.begin() && is_free_neighbour(std::prev(block), address)) {
    const auto previous = std::prev(block);
    unlist(previous);
    previous->second.bytes += block->second.bytes;
    blocks_.erase(block);
    block = previous;
  }
  list_as_free(block);
  if (!caches_) release_free_segments();
}

int64_t Allocator::size_of(Address allocated) const {
  const std::lock_guard lock(mutex_);
  return blocks_.at(allocated).bytes;
}

Allocator::Blocks::iterator Allocator::take_free_block(Pool pool, int64_t bytes) {
  const auto best = free_.lower_bound({pool, bytes, 0});
  if (best == free_.end() || std::get<Pool>(*best) != pool) return blocks_.end();
  const auto block = blocks_.find(std::get<Address>(*best));
  free_.erase(best);
  return block;
}

Allocator::Blocks::iterator Allocator::add_segment(Pool pool, int64_t bytes,
                                                   std::unique_lock<std::mutex>& lock) {
  int64_t size = std::max(bytes, std::min(segment_size_for(bytes), device_.max_allocation_bytes));
  if (!caches_) size = bytes;
  Address start = acquire(size);
  if (start == 0) {
    ++stats_.retries;
    lock.unlock();
    backlog::settle();
    lock.lock();
    release_free_segments();
    size = bytes;
    start = acquire(size);
  }
  if (start == 0) {
    ++stats_.failures;
    fail<OutOfMemory>(
        "Out of memory: tried to allocate {} on {}, which allows {}. Tensors hold {}, in {} of "
        "reserved memory.",
        in_mebibytes(bytes), device_.name, in_mebibytes(limit_),
        in_mebibytes(stats_.allocated_bytes.current), in_mebibytes(stats_.reserved_bytes.current));
  }
  stats_.segments.add(1);
  stats_.reserved_bytes.add(size);
  return blocks_.emplace(start, Block{size, pool, true}).first;
}

Address Allocator::acquire(int64_t bytes) {
  // Some drivers would overcommit and then abort, so the stated capacity is a hard limit.
  return stats_.reserved_bytes.current + bytes > limit_ ? 0 : source_.acquire(bytes);
}

bool Allocator::is_free_neighbour(Blocks::iterator block, Address of) const {
  return block != blocks_.end() && block->second.is_free &&
         segment_number(block->first) == segment_number(of);
}

void Allocator::list_as_free(Blocks::iterator block) {
  block->second.is_free = true;
  free_.emplace(block->second.pool, block->second.bytes, block->first);
}

void Allocator::unlist(Blocks::iterator block) {
  free_.erase({block->second.pool, block->second.bytes, block->first});
}

void Allocator::release_free_segments() {
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    const auto next = std::next(block);
    const bool is_whole_segment = offset_in_segment(block->first) == 0 &&
                                  (next == blocks_.end() || offset_in_segment(next->first) == 0);
    const bool may_be_needed = backlog::is_open() && !block->second.pool.is_out_of_turn;
    if (block->second.is_free && is_whole_segment && !may_be_needed) {
      source_.release(block->first);
      stats_.segments.remove(1);
      stats_.reserved_bytes.remove(block->second.bytes);
      unlist(block);
      blocks_.erase(block);
    }
    block = next;
  }
}

void Allocator::empty_cache() {
  backlog::settle();
  const std::lock_guard lock(mutex_);
  release_free_segments();
}

void Allocator::set_limit(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = std::min(bytes, device_.memory_bytes);
}

int64_t Allocator::limit() const {
  const std::lock_guard lock(mutex_);
  return limit_;
}

MemoryStats Allocator::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void Allocator::reset_peaks() {
  const std::lock_guard lock(mutex_);
  stats_.reset_peaks();
}

void Allocator::reset_totals() {
  const std::lock_guard lock(mutex_);
  stats_.reset_totals();
}

}  // namespace ocl::runtime
