#include "graph/module/repeated_call.h"

#include "graph/module/signature.h"
#include "launch/recorder.h"
#include "launch/tracing/tracer.h"

namespace ocl::graph {
namespace {

using Region = launch::Recorder::Input;

// A replay allocates anew what the first call has left in the allocator's cache. Work on more
// memory than this hides the host anyway.
constexpr int64_t kLargestReplayedBuffer = 4 << 20;

// A recording tells regions apart by their addresses.
bool are_distinct(std::vector<Region> regions) {
  std::ranges::sort(regions, {}, &Region::address);
  runtime::Address end = 0;
  return std::ranges::all_of(regions, [&](const Region& it) {
    return it.memory_bytes > 0 && it.address >= std::exchange(end, it.address + it.memory_bytes);
  });
}

bool has_small_slots(const DispatchList::Frame& frame) {
  return std::ranges::all_of(frame.function.buffers, [&](const Buffer& it) {
    return it.home != Buffer::Home::Slot || bytes_of(it, frame.sizes) <= kLargestReplayedBuffer;
  });
}

}  // namespace

void RepeatedCall::run(const DispatchList& dispatches, DispatchList::Frame frame) {
  if (!dispatches.is_straight() || runtime::observer != nullptr ||
      launch::DispatchTracer::is_active()) {
    return dispatches.run(std::move(frame));
  }
  frame.make_outputs();
  Key key = frame.sizes;
  std::vector<Region> regions;
  std::vector<runtime::Address> addresses;
  for (size_t i = 0; i < frame.addresses.size(); ++i) {
    const Buffer& it = frame.function.buffers[i];
    if (it.home != Buffer::Home::Input && it.home != Buffer::Home::Output) continue;
    const runtime::Address address = addresses.emplace_back(frame.addresses[i]);
    regions.push_back({address, address, bytes_of(it, frame.sizes)});
    key.push_back(static_cast<int64_t>(address % launch::kWidestAlignment));
  }
  if (!are_distinct(regions)) return dispatches.run(std::move(frame));

  std::unique_lock lock(mutex_);
  if (key != last_) {
    last_ = key;
    calls_ = 0;
    replay_ = nullptr;
  }
  const bool is_second = ++calls_ == 2;
  const std::shared_ptr<const launch::Replay> replay = replay_;
  lock.unlock();
  if (replay != nullptr) return replay->run(std::move(addresses));
  if (!is_second || !has_small_slots(frame)) return dispatches.run(std::move(frame));

  launch::Recorder recorder(frame.device, std::move(regions));
  dispatches.run(std::move(frame));
  std::optional<launch::Replay> recorded = recorder.finish();
  lock.lock();
  if (recorded && key == last_) replay_ = std::make_shared<launch::Replay>(std::move(*recorded));
}

}  // namespace ocl::graph
