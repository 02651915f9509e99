#pragma once

#include <condition_variable>
#include <thread>

#include "runtime/entry_point.h"

namespace ocl::runtime {

// Hands a queue's launches and flushes to the driver from a thread of its own. Mesa takes about
// 10 us to accept a launch, longer than PyTorch takes to make one, and starts none before a flush.
//
// What the driver does not accept stays first in line. `drain` tries it again, and throws if it
// fails again, so no later command runs without it.
class Submitter {
 public:
  explicit Submitter(const cl::CommandQueue& queue);

  void launch(std::shared_ptr<EntryPoint> entry, std::span<const KernelArgument> arguments,
              Piece piece);
  // Also wakes the thread.
  void flush();
  // Returns when the driver has all of them.
  void drain();

 private:
  struct Command {
    std::shared_ptr<EntryPoint> entry;  // null for a flush
    size_t first_argument;
    size_t argument_count;
    Piece piece;
  };
  struct Commands {
    std::vector<Command> list;
    std::vector<KernelArgument> arguments;
  };

  void serve(const std::stop_token& stop);
  bool try_to_submit();
  void submit();
  void submit_taken();

  const cl::CommandQueue& queue_;

  std::mutex mutex_;  // for these three and the thread
  Commands waiting_;
  bool has_flush_ = false;
  std::condition_variable_any flushed_;

  std::mutex submitting_;  // for these two
  Commands taken_;
  size_t submitted_ = 0;

  std::jthread thread_;  // last, so that it ends first
};

}  // namespace ocl::runtime
