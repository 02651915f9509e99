#pragma once

namespace ocl::runtime {

// A thread that has waited for a device for a while calls `check` now and then. It ends the wait by
// throwing, and the queued work goes on.
void set_interruption_check(void (*check)());

// For whoever waits for something else.
void check_interruption();

// Suspends those calls on this thread. The check may take Python's lock and run Python's signal
// handlers, so whoever waits while holding a lock needs one of these.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
};

}  // namespace ocl::runtime
