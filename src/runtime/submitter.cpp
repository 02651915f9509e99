#include "runtime/submitter.h"

namespace ocl::runtime {

// There is room for more than the host runs ahead of a stream, so that a launch allocates nothing.
Submitter::Submitter(const cl::CommandQueue& queue) : queue_(queue) {
  constexpr size_t kCommands = 4096;
  constexpr size_t kUsualArguments = 8;
  for (Commands* it : {&waiting_, &taken_}) {
    it->list.reserve(kCommands);
    it->arguments.reserve(kCommands * kUsualArguments);
  }
}

void Submitter::launch(std::shared_ptr<EntryPoint> entry, std::span<const KernelArgument> arguments,
                       Piece piece) {
  const std::lock_guard lock(mutex_);
  const size_t first = waiting_.arguments.size();
  waiting_.arguments.insert(waiting_.arguments.end(), arguments.begin(), arguments.end());
  waiting_.list.push_back({std::move(entry), first, arguments.size(), piece});
}

void Submitter::flush() {
  {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
    waiting_.list.emplace_back();
    has_flush_ = true;
  }
  flushed_.notify_one();
}

void Submitter::drain() {
  if (!try_to_submit()) submit();
}

bool Submitter::try_to_submit() {
  try {
    submit();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void Submitter::submit() {
  const std::lock_guard submitting(submitting_);
  submit_taken();  // what a failure has left
  {
    const std::lock_guard lock(mutex_);
    std::swap(taken_, waiting_);
    has_flush_ = false;
  }
  submit_taken();
}

void Submitter::submit_taken() {
  for (; submitted_ < taken_.list.size(); ++submitted_) {
    const Command& it = taken_.list[submitted_];
    if (it.entry == nullptr) {
      queue_.flush();
    } else {
      it.entry->enqueue(queue_,
                        std::span(taken_.arguments).subspan(it.first_argument, it.argument_count),
                        it.piece, nullptr);
    }
  }
  submitted_ = 0;
  taken_.list.clear();
  taken_.arguments.clear();
}

void Submitter::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (flushed_.wait(lock, stop, [&] { return has_flush_; })) {
    has_flush_ = false;
    lock.unlock();
    try_to_submit();
    lock.lock();
  }
}

}  // namespace ocl::runtime
