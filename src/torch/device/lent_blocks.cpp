#include "torch/device/lent_blocks.h"

#include "runtime/interruption.h"

namespace ocl::aten {

void LentBlocks::lend(runtime::Address block, int stream) {
  const std::lock_guard lock(mutex_);
  is_used_ = true;
  borrowers_[block].set(stream);
}

void LentBlocks::free(runtime::Address block) {
  if (is_used_) {
    const std::lock_guard lock(mutex_);
    if (const auto lent = borrowers_.extract(block)) {
      for (int stream = 0; stream < runtime::kMaxStreams; ++stream) {
        if (!lent.mapped()[stream]) continue;
        ++uses_left_[block];
        freed_.push_back({block, stream, try_to_record(stream)});
      }
      return;
    }
  }
  device_.allocator().free(block);
}

// A tensor's destructor must not throw. `collect` tries again.
std::optional<runtime::Event> LentBlocks::try_to_record(int stream) try {
  return device_.queue(stream).record();
} catch (const Error&) {
  return std::nullopt;
}

bool LentBlocks::collect(bool waits) {
  if (!is_used_) return false;
  const std::lock_guard lock(mutex_);
  const runtime::Uninterrupted under_a_lock;
  const size_t before = freed_.size();
  for (auto it = freed_.begin(); it != freed_.end();) {
    std::optional<runtime::Event>& last_use = it->last_use;
    if (!last_use) last_use = device_.queue(it->stream).record();
    if (waits) last_use->wait();
    if (!last_use->is_done()) {
      ++it;
      continue;
    }
    if (--uses_left_[it->block] == 0) {
      uses_left_.erase(it->block);
      device_.allocator().free(it->block);
    }
    it = freed_.erase(it);
  }
  return freed_.size() < before;
}

}  // namespace ocl::aten
