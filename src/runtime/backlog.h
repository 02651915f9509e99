#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>

#include "runtime/interruption.h"

// Lets the host run on while kernels are built, so that many are built at once.
//
// A launch whose kernel is still being built opens the backlog. While that is open, launches and
// small transfers join it in order, and any other command first settles it: waits for the builds,
// and gives everything to the queues. Memory is reused in that same order, so nothing is held.
//
// The driver may yet refuse a kernel. So an Operation's commands go to the queues all or none, and
// for none it is repeated at its place in the order, this time waiting for each build. If that
// fails, each attempt to settle tries it again and throws its error.
namespace ocl::runtime {

class Observer;

namespace backlog {

// Whether a kernel was built.
using Build = std::shared_future<bool>;
using Command = std::function<void()>;

// Thrown within an Operation that needs the device before it has ended, if one of its kernels was
// refused. None of its commands has run. It is no std::exception, so that only its owner takes it.
struct StartAgain {};

struct Record;

// The scope of one operator's call. Within another one, it does nothing.
class Operation {
 public:
  explicit Operation(bool can_repeat = true) : is_outermost_(can_repeat && current_ == nullptr) {
    if (is_outermost_) current_ = this;
  }
  ~Operation() {
    if (record_ != nullptr) close({});
    if (is_outermost_) current_ = nullptr;
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  bool is_outermost() const { return is_outermost_; }
  bool has_backlog() const { return record_ != nullptr; }
  bool awaits_builds() const { return awaits_builds_; }
  // Call it last if it has a backlog. One that awaits builds needs `repeat`.
  void finish(Command repeat);

 private:
  friend class State;
  friend class OutOfTurn;
  friend void before_command();

  void close(Command repeat);

  static inline constinit thread_local Operation* current_ = nullptr;

  bool is_outermost_;
  bool has_reached_device_ = false;
  bool awaits_builds_ = false;
  std::shared_ptr<Record> record_;
};

inline constinit std::atomic<bool> has_commands = false;
inline bool is_open() { return has_commands.load(std::memory_order_relaxed); }

// Each returns false if the command has not joined, and must be run now.
bool try_to_add(Command command);
bool try_to_add(Command launch, const std::function<Build()>& start_build);

// Do not call these two under a lock that an operator may need.
void settle();
inline void before_command() {
  if (is_open()) settle();
  if (Operation::current_ != nullptr) Operation::current_->has_reached_device_ = true;
}

// Settles it, and keeps it closed from now on.
void forbid();

// While one exists, its thread's commands go ahead of the backlog. Blocks that are free now may
// still be used there, so it allocates from a pool of its own.
class OutOfTurn {
 public:
  OutOfTurn();
  ~OutOfTurn();
  OutOfTurn(const OutOfTurn&) = delete;
  OutOfTurn& operator=(const OutOfTurn&) = delete;

  static bool is_active() { return is_active_; }

 private:
  static inline constinit thread_local bool is_active_ = false;

  Uninterrupted under_a_lock_;
  bool was_active_;
  Operation* operation_;
  Observer* observer_;
};

}  // namespace backlog
}  // namespace ocl::runtime
