#pragma once

#include <chrono>
#include <memory>

namespace ocl::runtime {

struct Connection;

// A point in a device's queue.
class Event {
 public:
  // Marks the end of what is queued now. Where the queue keeps no timestamps, a timed event reads
  // the host's clock when the driver tells that the device has reached it.
  Event(const Connection& connection, bool timed);

  // Moves this event and its copies to the end of the queue.
  void record_again();
  bool is_done() const;
  void wait() const;
  // Makes another queue wait for it. Returns whether that took a command.
  bool hold_up(const Connection& queue) const;
  // Waits for both events.
  std::chrono::nanoseconds time_since(const Event& start) const;

 private:
  struct State;
  std::chrono::nanoseconds timestamp() const;

  std::shared_ptr<State> state_;
};

}  // namespace ocl::runtime
