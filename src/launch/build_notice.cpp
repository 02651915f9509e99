#include "launch/build_notice.h"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <utility>

#include "support/log.h"
#include "support/options.h"

namespace ocl::launch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kPatience(2);
constexpr std::chrono::seconds kPause(60);

// Builds with no long pause between them.
struct Series {
  Clock::duration spent = {};
  Clock::time_point last_end = {};
  bool is_told = false;
};

std::mutex series_mutex;

Series& current_series() {
  static Series series;
  return series;
}

void tell_unless_stopped(const std::stop_token& stop, Clock::duration delay,
                         const std::string& message) {
  std::condition_variable_any never;
  std::unique_lock lock(series_mutex);
  never.wait_for(lock, stop, delay, [] { return false; });
  if (!stop.stop_requested() && !std::exchange(current_series().is_told, true))
    log_line("{}", message);
}

}  // namespace

BuildNotice::BuildNotice(std::string_view device_name) {
  const std::lock_guard lock(series_mutex);
  Series& series = current_series();
  if (start_ - series.last_end > kPause) series = {.last_end = start_};
  if (series.is_told || isatty(STDERR_FILENO) == 0) return;
  const std::string message =
      text("Compiling kernels for {}.{}", device_name,
           options::keeps_kernels_on_disk() ? " They are cached, so later runs start sooner." : "");
  try {
    timer_ = std::jthread(tell_unless_stopped, kPatience - series.spent, message);
  } catch (const std::system_error&) {
    series.is_told = true;  // a process that is out of threads can do without
  }
}

BuildNotice::~BuildNotice() {
  const std::lock_guard lock(series_mutex);
  Series& series = current_series();
  series.last_end = Clock::now();
  series.spent += series.last_end - start_;
}

}  // namespace ocl::launch
