#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <vector>

#include "runtime/address.h"
#include "runtime/event.h"
#include "runtime/kernel.h"

namespace ocl::runtime {

// A device's in-order queue. Only `download`, `visit` and `finish` wait for the device by design.
class Queue {
 public:
  explicit Queue(const Connection& connection) : connection_(connection) {}

  void launch(Kernel& kernel, std::span<const KernelArgument> arguments, int64_t groups,
              int group_size);

  // `source` may be reused or freed as soon as this returns.
  void upload(Address destination, const void* source, size_t bytes);
  void download(void* destination, Address source, size_t bytes);
  // The two ranges do not overlap.
  void copy(Address destination, Address source, size_t bytes);

  // Whether `visit` is the better way to transfer so many bytes: the device shares the host's
  // memory, and they are worth waiting for the queue.
  bool prefers_visit(size_t bytes) const;
  enum class Purpose : uint8_t { Read, Overwrite };
  // Maps the device's memory for the length of `use`, which must not use the device.
  void visit(Address first, size_t bytes, Purpose purpose, const std::function<void(void*)>& use);

  Event record(bool timed = false) { return {connection_, timed}; }
  // Whether everything queued so far has run.
  bool is_idle();
  void finish();

 private:
  struct StagedUpload {
    std::vector<std::byte> bytes;
    std::optional<Event> done;
  };

  template <class Enqueue>
  void while_unmapped(const Enqueue& enqueue);
  void count_command();
  void drop_finished_uploads();

  const Connection& connection_;
  std::atomic<uint64_t> commands_ = 0;
  std::mutex mutex_;
  std::deque<StagedUpload> uploads_;
  std::optional<Event> idle_probe_;
  uint64_t probed_commands_ = 0;
  std::mutex checkpoint_mutex_;
  std::optional<Event> checkpoint_;
  std::shared_mutex mapping_mutex_;
};

}  // namespace ocl::runtime
