#include "runtime/queue.h"

#include <cstring>

#include "runtime/backlog.h"
#include "runtime/observer.h"
#include "runtime/recording.h"
#include "runtime/segments.h"

namespace ocl::runtime {
namespace {

// An event costs a flush, so this many small uploads share one.
constexpr size_t kTransfersPerEvent = 32;
// The host runs at most twice this far ahead, which bounds the driver's memory.
constexpr uint64_t kCommandsPerCheckpoint = 1024;
// Up to this size, a copy on the host costs less than waiting for the queue.
constexpr size_t kLargestStaged = size_t{256} << 10;
constexpr size_t kSmallestPinned = 4096;
// Beyond this, an upload waits for earlier ones.
constexpr size_t kMostStagedBytes = size_t{512} << 20;

template <class Enqueue>
void transfer(const char* name, const Connection& connection, const Enqueue& enqueue) {
  timeline::enqueue_command(name, timeline::Command::Transfer, connection, enqueue);
}

void record_outside_contact() {
  if (observer != nullptr) observer->on_outside_contact();
}

}  // namespace

Queue::Queue(std::unique_ptr<Connection> connection, Shared& shared)
    : connection_(std::move(connection)), shared_(shared) {}

Queue::~Queue() = default;

// A buffer holds many tensors, and OpenCL lets no command use it while a part of it is mapped.
template <class Enqueue>
void Queue::while_unmapped(const Enqueue& enqueue) {
  std::shared_lock lock(shared_.mapping_mutex, std::defer_lock);
  if (connection_->info.shares_host_memory()) lock.lock();
  checked(connection_->info, enqueue);
}

void Queue::launch(const char* name, Kernel& kernel, std::span<const KernelArgument> arguments,
                   int64_t groups, int group_size, int64_t work) {
  backlog::before_command();
  keep_pace();
  while_unmapped([&] { kernel.enqueue(name, *connection_, arguments, groups, group_size, work); });
  if (observer != nullptr)
    observer->on_launch(*this, name, kernel, arguments, groups, group_size, work);
  ++commands_;
}

void Queue::check(std::span<const KernelArgument> arguments) const {
  for (const auto& [bits, size] : arguments) {
    if (size == KernelArgument::kMemory) segment_at(bits, *connection_);
  }
}

void Queue::write(Address destination, const void* source, size_t bytes, bool blocks) {
  record_outside_contact();
  const cl::Buffer& buffer = segment_at(destination, *connection_).buffer;
  while_unmapped([&] {
    transfer("Memcpy HtoD", *connection_, [&](const cl::CommandQueue& queue, cl::Event* event) {
      queue.enqueueWriteBuffer(buffer, static_cast<cl_bool>(blocks), offset_in_segment(destination),
                               bytes, source, nullptr, event);
    });
  });
}

void Queue::upload(Address destination, const void* source, size_t bytes) {
  if (bytes == 0) return;
  const bool is_alone = !shared_.has_several_queues;
  if (is_alone && bytes <= kLargestStaged) return start_upload(destination, source, bytes);
  finish();
  write(destination, source, bytes, /*blocks=*/true);
  if (!is_alone) finish();  // a blocking write may return once it has a copy of the source
}

std::shared_ptr<void> Queue::allocate_staging(size_t bytes, bool pinned) {
  HostMemory& memory = shared_.host_memory;
  if (void* block = pinned ? memory.allocate(std::max(bytes, kSmallestPinned)) : nullptr) {
    return {block, [&memory](void* pointer) { memory.free(pointer); }};
  }
  void* block = operator new(bytes, std::nothrow);
  require<OutOfMemory>(block != nullptr, "Out of memory: the host has no {} bytes left.", bytes);
  return {block, [](void* pointer) { operator delete(pointer); }};
}

// These two run under the lock. The memory is kept from before its command is queued, as that may
// fail half way.
void* Queue::keep(std::shared_ptr<void> memory, size_t bytes) {
  drop_finished_transfers();
  staged_bytes_ += bytes;
  ++commands_;
  return transfers_.emplace_back(Transfer{std::move(memory), bytes}).bytes.get();
}

Event Queue::mark_transfers() {
  Event done = Event(*connection_, /*timed=*/false);
  if (!transfers_.empty() && !transfers_.back().done) transfers_.back().done = done;
  return done;
}

void Queue::start_upload(Address destination, const void* source, size_t bytes) {
  if (bytes == 0) return;
  if (backlog::is_open() && bytes <= kLargestStaged) {
    segment_at(destination, *connection_);
    const std::string kept(static_cast<const char*>(source), bytes);
    if (backlog::try_to_add([=, this] { start_upload(destination, kept.data(), bytes); })) return;
  }
  backlog::before_command();
  if (staged_bytes_ + bytes > kMostStagedBytes) finish();
  if (bytes > kMostStagedBytes) return write(destination, source, bytes, /*blocks=*/true);
  std::shared_ptr<void> staging = allocate_staging(bytes, bytes > kLargestStaged);
  std::memcpy(staging.get(), source, bytes);
  keep_pace();
  const std::lock_guard lock(mutex_);
  write(destination, keep(std::move(staging), bytes), bytes, /*blocks=*/false);
  if (bytes > kLargestStaged || transfers_.size() % kTransfersPerEvent == 0) {
    mark_transfers();
  } else {
    checked(connection_->info, [&] { connection_->count_command(); });
  }
}

void Queue::read(void* destination, Address source, size_t bytes, bool blocks) {
  record_outside_contact();
  const cl::Buffer& buffer = segment_at(source, *connection_).buffer;
  while_unmapped([&] {
    transfer("Memcpy DtoH", *connection_, [&](const cl::CommandQueue& queue, cl::Event* event) {
      queue.enqueueReadBuffer(buffer, static_cast<cl_bool>(blocks), offset_in_segment(source),
                              bytes, destination, nullptr, event);
    });
  });
}

Event Queue::start_download(std::shared_ptr<void> destination, Address source, size_t bytes) {
  backlog::before_command();
  keep_pace();
  const std::lock_guard lock(mutex_);
  read(keep(std::move(destination), 0), source, bytes, /*blocks=*/false);
  return mark_transfers();
}

// After an interruption nothing may be written to `destination`, so no wait has a read behind it.
void Queue::download(void* destination, Address source, size_t bytes) {
  if (bytes == 0) return;
  if (bytes > kLargestStaged) {
    finish();
    return read(destination, source, bytes, /*blocks=*/true);
  }
  const std::shared_ptr<void> staging =
      allocate_staging(bytes, !connection_->info.shares_host_memory());
  start_download(staging, source, bytes).wait();
  require_alive(*connection_);
  std::memcpy(destination, staging.get(), bytes);
}

void Queue::copy(Address destination, Address source, size_t bytes) {
  if (bytes == 0) return;
  if (backlog::is_open() && backlog::try_to_add([=, this] { copy(destination, source, bytes); })) {
    return;
  }
  backlog::before_command();
  keep_pace();
  while_unmapped([&] {
    transfer("Memcpy DtoD", *connection_, [&](const cl::CommandQueue& queue, cl::Event* event) {
      queue.enqueueCopyBuffer(
          segment_at(source, *connection_).buffer, segment_at(destination, *connection_).buffer,
          offset_in_segment(source), offset_in_segment(destination), bytes, nullptr, event);
    });
  });
  if (observer != nullptr) observer->on_copy(*this, destination, source, bytes);
  count_command();
}

bool Queue::prefers_visit(size_t bytes) const {
  return connection_->info.shares_host_memory() && !connection_->info.faults.maps_through_copy &&
         bytes > kLargestStaged && !shared_.has_several_queues;
}

void Queue::visit(Address first, size_t bytes, Purpose purpose,
                  const std::function<void(void*)>& use) {
  require(connection_->info.shares_host_memory(), "{} does not share the host's memory",
          connection_->info.name);
  record_outside_contact();
  const cl::Buffer& buffer = segment_at(first, *connection_).buffer;
  const cl_map_flags flags =
      purpose == Purpose::Read ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION;
  finish();
  std::unique_lock lock(shared_.mapping_mutex);
  checked(connection_->info, [&] {
    void* mapped = connection_->queue().enqueueMapBuffer(buffer, CL_TRUE, flags,
                                                         offset_in_segment(first), bytes);
    try {
      use(mapped);
    } catch (...) {
      connection_->queue().enqueueUnmapMemObject(buffer, mapped);
      throw;
    }
    connection_->queue().enqueueUnmapMemObject(buffer, mapped);
  });
  lock.unlock();
  count_command();
}

Event Queue::record(bool timed) {
  backlog::before_command();
  return {*connection_, timed};
}

void Queue::wait_for(const Event& event) {
  backlog::before_command();
  record_outside_contact();
  if (event.hold_up(*connection_)) count_command();
}

// A marker takes a moment to complete even in an empty queue, so polling keeps asking the same one.
bool Queue::is_idle() {
  backlog::before_command();
  const std::lock_guard lock(mutex_);
  if (const uint64_t commands = commands_; commands != probed_commands_) {
    idle_probe_ = Event(*connection_, /*timed=*/false);
    probed_commands_ = commands;
  }
  return !idle_probe_ || idle_probe_->is_done();
}

void Queue::finish() {
  backlog::before_command();
  const uint64_t commands = commands_;
  std::unique_lock lock(mutex_);
  const Event done = mark_transfers();
  lock.unlock();
  done.wait();
  require_alive(*connection_);
  lock.lock();
  idle_probe_.reset();
  probed_commands_ = commands;
  drop_finished_transfers();
}

void Queue::keep_pace() {
  const uint64_t commands = commands_.load(std::memory_order_relaxed);
  if (commands < next_checkpoint_.load(std::memory_order_relaxed)) return;
  next_checkpoint_ = commands + kCommandsPerCheckpoint;
  const auto exchange = [&](std::optional<Event> event) {
    const std::lock_guard lock(checkpoint_mutex_);
    return std::exchange(checkpoint_, std::move(event));
  };
  std::optional<Event> last = exchange(std::nullopt);
  if (last) {
    last->wait();
    last->record_again();
  }
  exchange(last ? *last : Event(*connection_, /*timed=*/false));
}

void Queue::count_command() {
  ++commands_;
  checked(connection_->info, [&] { connection_->count_command(); });
}

// The queue is in order, so a finished transfer vouches for earlier ones without an event.
void Queue::drop_finished_transfers() {
  for (auto next = transfers_.begin(); next != transfers_.end();) {
    const std::optional<Event>& done = next->done;
    if (done && !done->is_done()) return;
    ++next;
    if (!done) continue;
    std::for_each(transfers_.begin(), next, [&](const Transfer& it) { staged_bytes_ -= it.size; });
    next = transfers_.erase(transfers_.begin(), next);
  }
}

}  // namespace ocl::runtime
