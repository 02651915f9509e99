#include "launch/callers.h"

namespace ocl::launch {
namespace {

std::atomic<const CallerPointer& (*)()> caller_finder = own_caller;
thread_local bool is_thread_ending = false;
thread_local int scopes_that_leave_errors = 0;

CallerPointer new_caller(bool has_ended) {
  static std::atomic<uint64_t> last_id = 0;
  auto caller = std::make_shared<Caller>();
  caller->id = ++last_id;
  caller->has_ended = has_ended;
  return caller;
}

struct ThreadsCaller {
  CallerPointer caller = new_caller(false);

  ThreadsCaller() = default;
  ~ThreadsCaller() {
    caller->has_ended = true;
    is_thread_ending = true;
  }
  ThreadsCaller(const ThreadsCaller&) = delete;
  ThreadsCaller& operator=(const ThreadsCaller&) = delete;
};

}  // namespace

const CallerPointer& own_caller() {
  if (is_thread_ending) return unknown_caller();  // later destructors may still use a device
  thread_local const ThreadsCaller own;
  return own.caller;
}

const CallerPointer& unknown_caller() {
  static const auto* unknown = new CallerPointer(new_caller(true));
  return *unknown;
}

const CallerPointer& current_caller() { return caller_finder.load(std::memory_order_relaxed)(); }

void set_caller_finder(const CallerPointer& (*find)()) { caller_finder = find; }

ErrorsLeft::ErrorsLeft() { ++scopes_that_leave_errors; }

ErrorsLeft::~ErrorsLeft() { --scopes_that_leave_errors; }

bool ErrorsLeft::by_this_thread() { return scopes_that_leave_errors > 0; }

}  // namespace ocl::launch
