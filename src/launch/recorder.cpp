#include "launch/recorder.h"

#include <utility>

#include "launch/launcher.h"

namespace ocl::launch {

using runtime::Address;

Recorder::Recorder(int device, std::vector<Input> inputs)
    : queue_(runtime::device(device).queue()),
      outer_(std::exchange(runtime::observer, this)),
      inputs_(std::move(inputs)) {
  replay_.device_ = &runtime::device(device);
  replay_.reports_ = &launcher(device).reports();
  if (outer_ != nullptr) outer_->on_outside_contact();  // it will not hear of these commands
}

Recorder::~Recorder() { runtime::observer = outer_; }

void Recorder::on_allocate(runtime::Allocator& allocator, Address address, int64_t bytes) {
  is_repeatable_ &= &allocator == &replay_.device_->allocator();
  lifetimes_.push_back(static_cast<int>(blocks_.size()));
  live_[address] = lifetimes_.back();
  blocks_.push_back({bytes});
}

void Recorder::on_free(Address address) {
  if (const auto block = live_.extract(address)) lifetimes_.push_back(block.mapped());
}

void Recorder::on_launch(runtime::Queue& queue, const char* name, runtime::Kernel& kernel,
                         std::span<const runtime::KernelArgument> arguments, int64_t groups,
                         int group_size, int64_t work) {
  is_repeatable_ &= &queue == &queue_;
  Replay::Launch launch = {name,       &kernel, {arguments.begin(), arguments.end()}, {}, groups,
                           group_size, work};
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].size != runtime::KernelArgument::kMemory) continue;
    if (const Place place = place_of(arguments[i].bits); place.region) {
      launch.buffers.emplace_back(i, place);
    }
  }
  // A kernel that can report ends with the buffer for that, and its own number.
  if (const size_t count = arguments.size();
      count >= 2 && arguments[count - 2].size == runtime::KernelArgument::kMemory &&
      replay_.reports_->is_buffer(arguments[count - 2].bits)) {
    launch.report = count - 2;
  }
  replay_.commands_.emplace_back(std::move(launch));
}

void Recorder::on_copy(runtime::Queue& queue, Address destination, Address source, size_t bytes) {
  is_repeatable_ &= &queue == &queue_;
  replay_.commands_.emplace_back(Replay::Copy{place_of(destination), place_of(source), bytes});
}

void Recorder::on_host_step(std::function<void()> step) {
  replay_.commands_.emplace_back(std::move(step));
}

Place Recorder::place_of(Address address) const {
  if (auto block = live_.upper_bound(address); block != live_.begin()) {
    const auto offset = static_cast<int64_t>(address - (--block)->first);
    if (offset < blocks_[block->second].bytes) return {input_count() + block->second, offset};
  }
  for (int i = 0; i < input_count(); ++i) {
    const Input& input = inputs_[i];
    if (address - input.memory < static_cast<uint64_t>(input.memory_bytes)) {
      return {i, static_cast<int64_t>(address - input.address)};
    }
  }
  return {std::nullopt, static_cast<int64_t>(address)};
}

Place Recorder::keep(Address address) {
  const Place place = place_of(address);
  if (const int number = place.region.value_or(-1) - input_count(); number >= 0) {
    Block& block = blocks_[number];
    if (!block.result) {
      block.result = input_count() + static_cast<int>(replay_.result_bytes_.size());
      replay_.result_bytes_.push_back(block.bytes);
    }
  }
  return settle(place);
}

Place Recorder::settle(Place place) const {
  const int number = place.region.value_or(-1) - input_count();
  if (number < 0) return place;
  const Block& block = blocks_[number];
  if (block.result) return {block.result, place.offset};
  return {input_count() + static_cast<int>(replay_.result_bytes_.size()),
          block.arena_offset + place.offset};
}

// Each block takes the first gap between those that are alive with it.
void Recorder::plan_arena() {
  std::map<int64_t, int64_t> taken;  // from an offset to the end
  std::vector<bool> is_placed(blocks_.size());
  for (const int number : lifetimes_) {
    Block& block = blocks_[number];
    if (block.result) continue;
    if (is_placed[number]) {
      taken.erase(block.arena_offset);
      continue;
    }
    for (const auto& [begin, end] : taken) {
      if (block.arena_offset + block.bytes <= begin) break;
      block.arena_offset = end;
    }
    is_placed[number] = true;
    taken[block.arena_offset] = block.arena_offset + block.bytes;
    replay_.arena_bytes_ = std::max(replay_.arena_bytes_, block.arena_offset + block.bytes);
  }
}

std::optional<Replay> Recorder::finish() {
  plan_arena();
  const bool leaves_memory =
      std::ranges::any_of(live_, [&](const auto& it) { return !blocks_[it.second].result; });
  if (!is_repeatable_ || leaves_memory ||
      replay_.arena_bytes_ > replay_.device_->info().max_allocation_bytes) {
    return std::nullopt;
  }
  for (Replay::Command& command : replay_.commands_) {
    if (auto* launch = std::get_if<Replay::Launch>(&command)) {
      for (auto& [position, place] : launch->buffers) place = settle(place);
    } else if (auto* copy = std::get_if<Replay::Copy>(&command)) {
      *copy = {settle(copy->destination), settle(copy->source), copy->bytes};
    }
  }
  return std::move(replay_);
}

}  // namespace ocl::launch
