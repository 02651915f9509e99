#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace ocl::launch {

// Who queued a kernel, and so gets its error: a thread, and whatever works on its behalf.
struct Caller {
  uint64_t id;  // never used again
  // Then its errors go to whoever asks next.
  std::atomic<bool> has_ended = false;
};
using CallerPointer = std::shared_ptr<Caller>;

// The calling thread itself.
const CallerPointer& own_caller();
// For work that cannot be traced to a thread. It counts as ended.
const CallerPointer& unknown_caller();

// Whom the calling thread works for: itself, unless a front end has set a finder that knows better.
// The finder may take the front end's locks, so hold none.
const CallerPointer& current_caller();
void set_caller_finder(const CallerPointer& (*find)());

// While one exists, its thread's waits throw no kernel's error, and leave it for another's.
class ErrorsLeft {
 public:
  ErrorsLeft();
  ~ErrorsLeft();
  ErrorsLeft(const ErrorsLeft&) = delete;
  ErrorsLeft& operator=(const ErrorsLeft&) = delete;

  static bool by_this_thread();
};

}  // namespace ocl::launch
