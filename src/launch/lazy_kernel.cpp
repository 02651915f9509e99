#include "launch/lazy_kernel.h"

#include <condition_variable>
#include <deque>
#include <thread>

#include "launch/build.h"
#include "launch/counters.h"
#include "launch/launcher.h"
#include "launch/probe.h"

namespace ocl::launch {
namespace {

// Its threads start as they are needed, and end when they have been idle for a while.
class Builders {
 public:
  static Builders& instance() {
    static auto* builders = new Builders();
    return *builders;
  }

  void add(std::packaged_task<bool()> job) {
    const std::lock_guard lock(mutex_);
    if (std::ssize(jobs_) >= idle_ && threads_ < std::max(options::build_jobs(), 1)) {
      try {
        std::thread([this] { serve(); }).detach();
        ++threads_;
      } catch (const std::system_error&) {
        if (threads_ == 0) return job();
      }
    }
    jobs_.push_back(std::move(job));
    added_.notify_one();
  }

  void await_all() {
    constexpr std::chrono::milliseconds kBetweenChecks(50);
    for (;; runtime::check_interruption()) {
      std::unique_lock lock(mutex_);
      const auto is_idle = [&] { return jobs_.empty() && idle_ == threads_; };
      if (ended_.wait_for(lock, kBetweenChecks, is_idle)) return;
    }
  }

 private:
  void serve() {
    constexpr std::chrono::seconds kLongestIdle(10);
    std::unique_lock lock(mutex_);
    for (++idle_; added_.wait_for(lock, kLongestIdle, [&] { return !jobs_.empty(); }); ++idle_) {
      --idle_;
      std::packaged_task<bool()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
      lock.lock();
      ended_.notify_all();
    }
    --idle_;
    if (--threads_ == 0) end_spare_probes();
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable ended_;
  std::deque<std::packaged_task<bool()>> jobs_;
  int threads_ = 0;
  int idle_ = 0;
};

}  // namespace

void await_builds() { Builders::instance().await_all(); }

runtime::Kernel& LazyKernel::wait() {
  const std::lock_guard lock(building_);
  if (is_refused_) throw KernelRefused(refusal_);
  if (kernel_ != nullptr) return *kernel_;
  try {
    kernel_ = build(name_, program_, device_);
  } catch (const KernelRefused& refused) {
    refusal_ = refused.what();
    is_refused_ = true;
    throw;
  }
  if (!TestedTarget::is_testing()) ++counters.kernels;
  program_ = {};
  built_.store(kernel_.get(), std::memory_order_release);
  return *kernel_;
}

runtime::backlog::Build LazyKernel::start() {
  std::call_once(is_started_, [&] {
    std::packaged_task<bool()> job([self = weak_from_this()] {
      try {
        const std::shared_ptr<LazyKernel> kernel = self.lock();
        if (kernel != nullptr) kernel->wait();
        return true;
      } catch (const std::exception&) {
        return false;  // whoever repeats the operation meets the error again
      }
    });
    started_ = job.get_future();
    Builders::instance().add(std::move(job));
  });
  return started_;
}

}  // namespace ocl::launch
