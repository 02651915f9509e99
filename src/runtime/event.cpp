#include "runtime/event.h"

#include <mutex>

#include "runtime/opencl.h"

namespace ocl::runtime {

// The host's time when it first learned that a command had ended.
class HostStamp {
 public:
  static std::shared_ptr<HostStamp> of(cl::Event& command) {
    auto stamp = std::make_shared<HostStamp>();
    auto kept = std::make_unique<std::shared_ptr<HostStamp>>(stamp);
    command.setCallback(CL_COMPLETE, on_end, kept.get());
    std::ignore = kept.release();  // now the callback's
    return stamp;
  }

  // For an ended command, whose callback may still be on its way.
  std::chrono::nanoseconds time() {
    std::call_once(once_, [&] { time_ = std::chrono::steady_clock::now().time_since_epoch(); });
    return time_;
  }

 private:
  static void CL_CALLBACK on_end(cl_event /*event*/, cl_int /*status*/, void* kept) {
    const std::unique_ptr<std::shared_ptr<HostStamp>> stamp(
        static_cast<std::shared_ptr<HostStamp>*>(kept));
    (*stamp)->time();
  }

  std::once_flag once_;
  std::chrono::nanoseconds time_{};
};

struct Event::State {
  const Connection* connection = nullptr;
  bool timed = false;
  cl::Event marker;
  std::shared_ptr<HostStamp> host_stamp;
};

Event::Event(const Connection& connection, bool timed) : state_(std::make_shared<State>()) {
  state_->connection = &connection;
  state_->timed = timed;
  record_again();
}

void Event::record_again() {
  const Connection& connection = *state_->connection;
  checked(connection.info, [&] {
    connection.queue().enqueueMarkerWithWaitList(nullptr, &state_->marker);
    if (state_->timed && !connection.info.times_every_command()) {
      state_->host_stamp = HostStamp::of(state_->marker);
    }
    connection.flush();
  });
}

bool Event::is_done() const { return has_ended(*state_->connection, state_->marker); }

void Event::wait() const { await(*state_->connection, state_->marker); }

bool Event::hold_up(const Connection& queue) const {
  if (&queue == state_->connection) return false;
  if (queue.index != state_->connection->index) {
    wait();  // devices share no context, so one waits for another through the host
    return false;
  }
  const std::vector<cl::Event> markers = {state_->marker};
  checked(queue.info, [&] { queue.queue().enqueueBarrierWithWaitList(&markers); });
  return true;
}

std::chrono::nanoseconds Event::timestamp() const {
  require(state_->timed, "Both events must be created with enable_timing=True.");
  wait();
  const DeviceInfo& info = state_->connection->info;
  if (state_->host_stamp) return state_->host_stamp->time();
  return std::chrono::nanoseconds(
      checked(info, [&] { return state_->marker.getProfilingInfo<CL_PROFILING_COMMAND_END>(); }));
}

std::chrono::nanoseconds Event::time_since(const Event& start) const {
  require(state_->connection->index == start.state_->connection->index,
          "Both events must be on one device.");
  const std::chrono::nanoseconds started = start.timestamp();  // first, as it may read the clock
  return timestamp() - started;
}

}  // namespace ocl::runtime
