#pragma once

#include <map>

#include "launch/replay.h"

namespace ocl::launch {

// While it lives, records what the calling thread runs on one device's current stream.
class Recorder final : public runtime::Observer {
 public:
  // An input is known by `address`, and commands may use any of the memory that it lies in.
  struct Input {
    runtime::Address address;
    runtime::Address memory;
    int64_t memory_bytes;
  };

  Recorder(int device, std::vector<Input> inputs);
  ~Recorder() override;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Where an address will be in a replay. If it was allocated meanwhile, that is a result.
  Place keep(runtime::Address address);
  // Nothing if the commands depended on the host, on another stream or device, or left memory
  // behind that is not a result.
  std::optional<Replay> finish();

 private:
  struct Block {
    int64_t bytes;
    int64_t arena_offset = 0;
    std::optional<int> result = {};
  };

  void on_allocate(runtime::Allocator& allocator, runtime::Address address, int64_t bytes) override;
  void on_free(runtime::Address address) override;
  void on_launch(runtime::Queue& queue, const char* name, runtime::Kernel& kernel,
                 std::span<const runtime::KernelArgument> arguments, int64_t groups, int group_size,
                 int64_t work) override;
  void on_copy(runtime::Queue& queue, runtime::Address destination, runtime::Address source,
               size_t bytes) override;
  void on_host_step(std::function<void()> step) override;
  void on_outside_contact() override { is_repeatable_ = false; }

  // Until `finish`, the regions that follow the inputs are the blocks.
  Place place_of(runtime::Address address) const;
  Place settle(Place place) const;
  void plan_arena();
  int input_count() const { return static_cast<int>(inputs_.size()); }

  runtime::Queue& queue_;
  runtime::Observer* outer_;
  std::vector<Input> inputs_;
  std::vector<Block> blocks_;
  std::map<runtime::Address, int> live_;
  std::vector<int> lifetimes_;  // each block appears when it is allocated, and when it is freed
  Replay replay_;
  bool is_repeatable_ = true;
};

}  // namespace ocl::launch
