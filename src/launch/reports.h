#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/device.h"
#include "support/error.h"

namespace ocl::launch {

struct Caller;

// What a kernel found. It is thrown from a later call, to which it would be misleading as an
// IndexError: Python takes that for the end of a sequence.
struct KernelError : Error {
  using Error::Error;
};

// The way back for problems that kernels find, such as an index out of range. A report is thrown to
// the caller (see callers.h) that queued the kernel. Others get it only if they have used that
// caller's results, or if it has ended. The device stays usable.
class Reports {
 public:
  enum class Whose : uint8_t { Own, Anyones };

  explicit Reports(runtime::Device& device);
  ~Reports();

  // Where the current caller's kernels report on the current stream. Each such pair has its own, as
  // another's may be half written.
  runtime::Address buffer();
  bool is_buffer(runtime::Address address);
  // Valid memory, for arguments that a kernel does not touch.
  runtime::Address placeholder();
  // The number under which a kernel of this name reports.
  int enrol(const std::string& name);
  // Call after queueing a kernel that can report.
  void expect();
  // The same for the caller that has this buffer.
  void expect_in(runtime::Address buffer);
  // The current caller uses a result of the caller with this id, and so shares its pending errors.
  void depend_on(uint64_t maker);

  // If such kernels were queued, has the stream send their reports to the host, without waiting.
  void post(int stream);
  // Throws a report that has arrived from any stream.
  void check_arrived();
  // The same, after waiting for this stream's, or for every stream's.
  void check(int stream);
  void check_all(Whose whose = Whose::Own);

 private:
  struct Slot;

  Slot& slot_of(const std::shared_ptr<Caller>& caller);
  Slot& add_slot(int stream);
  void post(Slot& slot);
  void check(std::optional<int> awaited_stream, bool awaits_all, Whose whose);
  void take(Slot& slot, uint64_t asker);
  void clear(const Slot& slot);

  runtime::Device& device_;
  std::atomic<runtime::Address> placeholder_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<std::string> reporters_;
};

}  // namespace ocl::launch
