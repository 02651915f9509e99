#pragma once

#include <functional>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "runtime/device.h"
#include "runtime/observer.h"

namespace ocl::launch {

class Reports;

// No kernel is chosen for a larger alignment than its widest vector's.
constexpr uint64_t kWidestAlignment = 128;

// An address as an offset into one of a replay's regions: its inputs, then its results, then the
// arena that holds all else that it allocated. Without a region, the offset is the address.
struct Place {
  std::optional<int> region;
  int64_t offset;
};

// Commands that can be queued again, on other memory, with none of the work that chose them.
class Replay {
 public:
  // Of the regions that follow the inputs.
  const std::vector<int64_t>& result_bytes() const { return result_bytes_; }

  int64_t arena_bytes() const { return arena_bytes_; }

  // `regions` has an address for each input and result. Inputs must be aligned as they were when
  // they were recorded, and overlap as they did; results come from the allocator.
  void run(std::vector<runtime::Address> regions) const;

 private:
  friend class Recorder;

  struct Launch {
    const char* name;
    runtime::Kernel* kernel;
    std::vector<runtime::KernelArgument> arguments;
    std::vector<std::pair<size_t, Place>> buffers;  // by their position among the arguments
    int64_t groups;
    int group_size;
    int64_t work;
    std::optional<size_t> report = {};  // the position of the buffer that is each caller's own
  };
  struct Copy {
    Place destination;
    Place source;
    size_t bytes;
  };
  using Command = std::variant<Launch, Copy, std::function<void()>>;

  runtime::Device* device_ = nullptr;
  Reports* reports_ = nullptr;
  std::vector<Command> commands_;
  std::vector<int64_t> result_bytes_;
  int64_t arena_bytes_ = 0;
};

}  // namespace ocl::launch
