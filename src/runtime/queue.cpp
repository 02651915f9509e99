#include "runtime/queue.h"

#include "runtime/segments.h"

namespace ocl::runtime {
namespace {

// Several drivers start nothing until a flush.
constexpr uint64_t kCommandsPerFlush = 16;
// The host runs at most twice this far ahead, which bounds the driver's memory.
constexpr uint64_t kCommandsPerCheckpoint = 1024;
// Up to this size, keeping a copy of the source costs less than waiting for the queue.
constexpr size_t kLargestStagedUpload = size_t{256} << 10;

}  // namespace

// A buffer holds many tensors, and OpenCL lets no command use it while a part of it is mapped.
template <class Enqueue>
void Queue::while_unmapped(const Enqueue& enqueue) {
  std::shared_lock lock(mapping_mutex_, std::defer_lock);
  if (connection_.info.shares_host_memory()) lock.lock();
  checked(connection_.info, enqueue);
}

void Queue::launch(Kernel& kernel, std::span<const KernelArgument> arguments, int64_t groups,
                   int group_size) {
  while_unmapped([&] { kernel.enqueue(arguments, groups, group_size); });
  count_command();
}

void Queue::upload(Address destination, const void* source, size_t bytes) {
  if (bytes == 0) return;
  const cl::Buffer& buffer = segment_at(destination, connection_).buffer;
  const auto write = [&](cl_bool blocking, const void* from) {
    while_unmapped([&] {
      connection_.queue.enqueueWriteBuffer(buffer, blocking, offset_in_segment(destination), bytes,
                                           from);
    });
  };
  if (bytes > kLargestStagedUpload) return write(CL_TRUE, source);
  {
    const std::lock_guard lock(mutex_);
    drop_finished_uploads();
    const auto* first = static_cast<const std::byte*>(source);
    StagedUpload& staged = uploads_.emplace_back();
    staged.bytes.assign(first, first + bytes);
    write(CL_FALSE, staged.bytes.data());
    staged.done = record();
  }
  count_command();
}

void Queue::download(void* destination, Address source, size_t bytes) {
  if (bytes == 0) return;
  while_unmapped([&] {
    connection_.queue.enqueueReadBuffer(segment_at(source, connection_).buffer, CL_TRUE,
                                        offset_in_segment(source), bytes, destination);
  });
}

void Queue::copy(Address destination, Address source, size_t bytes) {
  if (bytes == 0) return;
  while_unmapped([&] {
    connection_.queue.enqueueCopyBuffer(
        segment_at(source, connection_).buffer, segment_at(destination, connection_).buffer,
        offset_in_segment(source), offset_in_segment(destination), bytes);
  });
  count_command();
}

bool Queue::prefers_visit(size_t bytes) const {
  return connection_.info.shares_host_memory() && bytes > kLargestStagedUpload;
}

void Queue::visit(Address first, size_t bytes, Purpose purpose,
                  const std::function<void(void*)>& use) {
  require(connection_.info.shares_host_memory(), "{} does not share the host's memory",
          connection_.info.name);
  const cl::Buffer& buffer = segment_at(first, connection_).buffer;
  const cl_map_flags flags =
      purpose == Purpose::Read ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION;
  std::unique_lock lock(mapping_mutex_);
  checked(connection_.info, [&] {
    void* mapped =
        connection_.queue.enqueueMapBuffer(buffer, CL_TRUE, flags, offset_in_segment(first), bytes);
    try {
      use(mapped);
    } catch (...) {
      connection_.queue.enqueueUnmapMemObject(buffer, mapped);
      throw;
    }
    connection_.queue.enqueueUnmapMemObject(buffer, mapped);
  });
  lock.unlock();
  count_command();
}

// A marker takes a moment to complete even in an empty queue, so polling keeps asking the same one.
bool Queue::is_idle() {
  const std::lock_guard lock(mutex_);
  if (const uint64_t commands = commands_; commands != probed_commands_) {
    idle_probe_ = record();
    probed_commands_ = commands;
  }
  return !idle_probe_ || idle_probe_->is_done();
}

void Queue::finish() {
  const uint64_t commands = commands_;
  checked(connection_.info, [&] { connection_.queue.finish(); });
  const std::lock_guard lock(mutex_);
  idle_probe_.reset();
  probed_commands_ = commands;
}

void Queue::count_command() {
  const uint64_t count = ++commands_;
  if (count % kCommandsPerCheckpoint == 0) {
    const std::lock_guard lock(checkpoint_mutex_);
    if (checkpoint_) {
      checkpoint_->wait();
      checkpoint_->record_again();
    } else {
      checkpoint_ = record();
    }
  } else if (count % kCommandsPerFlush == 0) {
    checked(connection_.info, [&] { connection_.queue.flush(); });
  }
}

// The queue is in order, so a finished upload vouches for earlier ones that failed half way.
void Queue::drop_finished_uploads() {
  for (auto upload = uploads_.begin(); upload != uploads_.end();) {
    const std::optional<Event>& done = upload->done;
    if (done && !done->is_done()) return;
    upload = done ? uploads_.erase(uploads_.begin(), upload + 1) : upload + 1;
  }
}

}  // namespace ocl::runtime
