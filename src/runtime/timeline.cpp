#include "runtime/timeline.h"

#include <map>
#include <mutex>

#include "runtime/backlog.h"
#include "runtime/recording.h"

namespace ocl::runtime::timeline {
namespace {

using std::chrono::nanoseconds;

struct Entry {
  Span span;  // so far, `start` is when the host queued it
  const DeviceInfo* device;
  cl::Event event;
};

std::mutex mutex;
thread_local std::vector<uint64_t> tags;

std::vector<Entry>& entries() {
  // Never destroyed: drivers may be gone by the time static destructors run.
  static auto* all = new std::vector<Entry>();
  return *all;
}

// For a device whose own queues keep no timestamps, because those are slow.
const cl::CommandQueue& profiling_queue(const Connection& connection) {
  static auto* queues = new std::map<int, cl::CommandQueue>();
  const std::lock_guard lock(mutex);
  cl::CommandQueue& queue = (*queues)[connection.index];
  if (queue() == nullptr) {
    queue = cl::CommandQueue(connection.context, connection.device, CL_QUEUE_PROFILING_ENABLE);
  }
  return queue;
}

nanoseconds now() { return std::chrono::system_clock::now().time_since_epoch(); }

template <cl_profiling_info kMoment>
nanoseconds moment_of(const Entry& entry) {
  return checked(*entry.device,
                 [&] { return nanoseconds(entry.event.getProfilingInfo<kMoment>()); });
}

}  // namespace

std::atomic<bool> is_recording = false;

// Where its queue keeps no timestamps, the command runs alone: on a queue that does, or else
// between two readings of the host's clock.
void record(const char* name, Command command, const Connection& connection,
            const std::function<void(const cl::CommandQueue&, cl::Event*)>& enqueue) {
  const bool runs_alone = !connection.info.times_every_command();
  if (runs_alone) connection.finish();
  const cl::CommandQueue& queue = runs_alone && connection.info.has_timestamps
                                      ? profiling_queue(connection)
                                      : connection.queue();
  Entry entry = {{name,
                  command == Command::Transfer,
                  connection.index,
                  connection.stream,
                  tags.empty() ? 0 : tags.back(),
                  now(),
                  {}},
                 &connection.info,
                 {}};
  enqueue(queue, &entry.event);
  if (runs_alone) {
    entry.event.wait();
    entry.span.end = now();
  }
  const std::lock_guard lock(mutex);
  entries().push_back(std::move(entry));
}

void start() {
  backlog::settle();
  const std::lock_guard lock(mutex);
  entries().clear();
  is_recording = true;
}

std::vector<Span> stop() {
  is_recording = false;
  const std::lock_guard lock(mutex);
  // The host reads its clock before the driver does, so the largest difference is the truest.
  std::map<int, nanoseconds> leads;
  for (const Entry& entry : entries()) {
    if (!entry.device->has_timestamps) continue;
    checked(*entry.device, [&] { entry.event.wait(); });
    const nanoseconds lead = entry.span.start - moment_of<CL_PROFILING_COMMAND_QUEUED>(entry);
    nanoseconds& largest = leads.try_emplace(entry.span.device, lead).first->second;
    largest = std::max(largest, lead);
  }
  std::vector<Span> spans;
  for (const Entry& entry : std::exchange(entries(), {})) {
    Span& span = spans.emplace_back(entry.span);
    if (!entry.device->has_timestamps) continue;
    span.start = moment_of<CL_PROFILING_COMMAND_START>(entry) + leads[span.device];
    span.end = moment_of<CL_PROFILING_COMMAND_END>(entry) + leads[span.device];
  }
  return spans;
}

void push_tag(uint64_t tag) { tags.push_back(tag); }

// Profiling may have begun inside an operator.
void pop_tag() {
  if (!tags.empty()) tags.pop_back();
}

}  // namespace ocl::runtime::timeline
