// OpenCL's own waits cannot be interrupted, and some never return from a lost device. So a wait
// watches the command's status.

#include <chrono>
#include <condition_variable>

#include "runtime/interruption.h"
#include "runtime/opencl.h"
#include "runtime/per_device.h"

namespace ocl::runtime {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Waking a thread takes longer than many kernels. But spinning takes a core or power from a device
// that shares the host's.
constexpr auto kLongestSpin = 50ms;
// In case a driver's callback comes late or never.
constexpr auto kLongestSleep = 1ms;
constexpr auto kBetweenChecks = 50ms;
// A heartbeat costs two commands. A driver takes far longer than this to give a device up.
constexpr auto kBetweenHeartbeats = 50ms;

std::atomic<void (*)()> interruption_check = nullptr;
thread_local int uninterrupted_scopes = 0;
std::array<std::atomic<cl_int>, kMaxDevices> failures = {};

// Rings when any awaited command ends.
class Bell {
 public:
  static Bell& instance() {
    // A driver may call back after static destructors, and a launch that waits must not allocate.
    alignas(Bell) static std::byte memory[sizeof(Bell)];
    static auto* bell = new (memory) Bell();
    return *bell;
  }

  static void CL_CALLBACK ring(cl_event /*event*/, cl_int /*status*/, void* bell) {
    auto& self = *static_cast<Bell*>(bell);
    {
      const std::lock_guard lock(self.mutex_);
      ++self.rings_;
    }
    self.rang_.notify_all();
  }

  uint64_t rings() const { return rings_; }
  void sleep_unless_rung_since(uint64_t rings) {
    std::unique_lock lock(mutex_);
    rang_.wait_for(lock, kLongestSleep, [&] { return rings_ != rings; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable rang_;
  std::atomic<uint64_t> rings_ = 0;
};

struct Heartbeat {
  std::mutex mutex;
  cl::Buffer buffer;
  cl_uint count = 0;
  Clock::time_point last = {};
};

[[noreturn]] void fail_as_lost(const Connection& connection, const std::string& cause) {
  fail("{} is lost: {}. Its tensors are invalid, and only a new process can use it again.",
       connection.info.name, cause);
}

}  // namespace

void set_interruption_check(void (*check)()) { interruption_check = check; }

void check_interruption() {
  auto* check = interruption_check.load();
  if (check != nullptr && uninterrupted_scopes == 0) check();
}

Uninterrupted::Uninterrupted() { ++uninterrupted_scopes; }
Uninterrupted::~Uninterrupted() { --uninterrupted_scopes; }

bool has_ended(const Connection& connection, const cl::Event& command) {
  device(connection.index);  // throws in a forked child, where nothing would ever end
  return checked(connection.info, [&] {
    const cl_int status = command.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    std::atomic<cl_int>& failure = failures[connection.index];
    if (status < 0) failure = status;
    if (failure != 0) fail_as_lost(connection, describe(cl::Error(failure, "a queued command")));
    // By the standard, only a real wait makes a command's results visible.
    if (status == CL_COMPLETE) command.wait();
    return status == CL_COMPLETE;
  });
}

void require_alive(const Connection& connection) {
  if (!connection.info.faults.hides_device_loss) return;
  static auto* heartbeats = new std::array<Heartbeat, kMaxDevices>();  // they outlive the driver
  Heartbeat& beat = (*heartbeats)[connection.index];
  const std::lock_guard lock(beat.mutex);
  if (Clock::now() - beat.last < kBetweenHeartbeats) return;
  cl_uint answer = 0;
  checked(connection.info, [&] {
    if (beat.buffer() == nullptr) {
      beat.buffer = cl::Buffer(connection.context, CL_MEM_READ_WRITE, sizeof answer);
    }
    connection.queue().enqueueFillBuffer(beat.buffer, ++beat.count, 0, sizeof answer);
    connection.queue().enqueueReadBuffer(beat.buffer, CL_TRUE, 0, sizeof answer, &answer);
  });
  if (answer != beat.count) {
    failures[connection.index] = CL_DEVICE_NOT_AVAILABLE;
    fail_as_lost(connection, "it no longer executes commands");
  }
  beat.last = Clock::now();
}

void await(const Connection& connection, cl::Event& command) {
  const Clock::time_point start = Clock::now();
  do {
    if (has_ended(connection, command)) return;
  } while (!connection.info.shares_host_memory() && Clock::now() - start < kLongestSpin);

  Bell& bell = Bell::instance();
  checked(connection.info, [&] { command.setCallback(CL_COMPLETE, Bell::ring, &bell); });
  Clock::time_point checked_at = start;
  for (uint64_t rings = bell.rings(); !has_ended(connection, command); rings = bell.rings()) {
    bell.sleep_unless_rung_since(rings);
    if (Clock::now() - checked_at < kBetweenChecks) continue;
    checked_at = Clock::now();
    check_interruption();
  }
}

}  // namespace ocl::runtime
