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
#include "runtime/host_memory.h"
#include "runtime/kernel.h"

namespace ocl::runtime {

// One of a device's in-order queues. Any call that queues a command may wait, and so be interrupted
// (see interruption.h). It keeps its place after what waits for a build (see backlog.h).
class Queue {
 public:
  // Among the queues of one device.
  struct Shared {
    HostMemory& host_memory;
    std::shared_mutex mapping_mutex = {};
    std::atomic<bool> has_several_queues = false;
  };

  Queue(std::unique_ptr<Connection> connection, Shared& shared);
  ~Queue();

  const Connection& connection() const { return *connection_; }

  // `name` is a literal. `work` is about how many multiply-adds the whole launch costs, and decides
  // when the queue is flushed and how a watchdog is kept content. With 0 the worst is assumed.
  void launch(const char* name, Kernel& kernel, std::span<const KernelArgument> arguments,
              int64_t groups, int group_size, int64_t work = 0);

  // Throws what a launch would if a buffer is another device's.
  void check(std::span<const KernelArgument> arguments) const;

  // After either upload, `source` may be reused or freed. After this one, every queue sees the
  // data.
  void upload(Address destination, const void* source, size_t bytes);
  // Only this queue is sure to. It keeps a copy of the source rather than wait for the device.
  void start_upload(Address destination, const void* source, size_t bytes);
  void download(void* destination, Address source, size_t bytes);
  // Returns at once. `destination` is kept until the bytes have arrived, which the event tells.
  Event start_download(std::shared_ptr<void> destination, Address source, size_t bytes);
  // The two ranges do not overlap.
  void copy(Address destination, Address source, size_t bytes);

  // Whether `visit` is the better way to transfer so many bytes: the device maps the host's
  // own memory, they are worth waiting for the queue, and no other queue would be held up.
  bool prefers_visit(size_t bytes) const;
  enum class Purpose : uint8_t { Read, Overwrite };
  // Maps the device's memory for the length of `use`, which must not use the device.
  void visit(Address first, size_t bytes, Purpose purpose, const std::function<void(void*)>& use);

  Event record(bool timed = false);
  // Whatever is queued from now on waits for the event, which may be any device's.
  void wait_for(const Event& event);
  // Whether everything queued so far has run.
  bool is_idle();
  void finish();

 private:
  // Host memory that a queued command uses.
  struct Transfer {
    std::shared_ptr<void> bytes;
    size_t size = 0;
    std::optional<Event> done = {};  // a later transfer's vouches for this one too
  };

  template <class Enqueue>
  void while_unmapped(const Enqueue& enqueue);
  void write(Address destination, const void* source, size_t bytes, bool blocks);
  void read(void* destination, Address source, size_t bytes, bool blocks);
  void* keep(std::shared_ptr<void> memory, size_t bytes);
  Event mark_transfers();
  std::shared_ptr<void> allocate_staging(size_t bytes, bool pinned);
  void keep_pace();
  void count_command();
  void drop_finished_transfers();

  std::unique_ptr<Connection> connection_;
  Shared& shared_;
  std::atomic<uint64_t> commands_ = 0;
  std::mutex mutex_;
  std::deque<Transfer> transfers_;
  std::atomic<size_t> staged_bytes_ = 0;
  std::optional<Event> idle_probe_;
  uint64_t probed_commands_ = 0;
  std::atomic<uint64_t> next_checkpoint_ = 0;
  std::mutex checkpoint_mutex_;
  std::optional<Event> checkpoint_;
};

}  // namespace ocl::runtime
