#pragma once

#include <memory>
#include <mutex>
#include <string_view>

#include "launch/closure.h"
#include "launch/reports.h"
#include "launch/tested_target.h"

namespace ocl::launch {

struct Grid {
  int64_t groups;
  int group_size;
  int64_t work = 0;  // see runtime::Queue::launch
};

// The work of an element in a kernel that memory holds up, even if its accesses are scattered.
constexpr int64_t kWorkPerElement = 256;

// Builds the kernel's main function with the active builder. A handwritten kernel also fills in the
// rest.
using Definition = Closure<ir::Kernel&>;

// The driver's compiler failed, died or hung on a kernel. That kernel has written nothing, but
// earlier ones of the same operation may have.
struct KernelRefused : Unsupported {
  using Unsupported::Unsupported;
};

// While one exists, its thread gets the plainest schedules: a second try after KernelRefused.
class PlainSchedules {
 public:
  PlainSchedules();
  ~PlainSchedules();
  PlainSchedules(const PlainSchedules&) = delete;
  PlainSchedules& operator=(const PlainSchedules&) = delete;

  static bool are_chosen() {
    return in_process_.load(std::memory_order_relaxed) > 0 && are_chosen_by_thread();
  }

 private:
  static bool are_chosen_by_thread();

  static inline std::atomic<int> in_process_ = 0;  // cheaper to read than a thread's own variable
};

template <class T>
class KeyTable;

// Runs kernels on one device, compiling each the first time that it is needed.
class Launcher {
 public:
  explicit Launcher(int device);
  ~Launcher();

  runtime::Device& device() const { return runtime::device(index_); }
  const ir::Target& target() const {
    return PlainSchedules::are_chosen() ? target_.plain() : target_.usual();
  }
  // Call it before a feature's first use. After a false, `target` no longer has the feature.
  bool passes(const SelfTest& test) { return target_.passes(test); }
  // Generates code for another target from now on, such as GPU schedules on a CPU. No other thread
  // may be using the device.
  void retarget(const ir::Target& target);

  // `name` is a literal that errors and profiles show. Returns the definition's
  // ir::Kernel::trace_result.
  int run(const char* name, Grid grid, const Definition& definition);

  // These wait, and then throw what the caller's kernels reported: on all streams, on one, on the
  // current one.
  void synchronize();
  void synchronize(int stream);
  void download(void* destination, runtime::Address source, size_t bytes);
  void read_in_place(runtime::Address source, size_t bytes, const std::function<void(void*)>& use);
  Reports& reports() { return reports_; }

 private:
  struct Compiled;

  const Compiled& compile(std::string_view key, const char* name, Grid grid,
                          const Definition& definition);

  // False if it has to be launched now.
  bool try_to_launch_later(const char* name, const Compiled& compiled, Grid grid,
                           std::span<const runtime::KernelArgument> arguments);

  int index_;
  TestedTarget target_;
  Reports reports_;
  bool logs_launches_;
  bool runs_ahead_;
  std::mutex compile_mutex_;
  std::unique_ptr<KeyTable<Compiled>> cache_;
};

Launcher& launcher(int device);

}  // namespace ocl::launch
