#include "launch/replay.h"

#include "launch/arguments.h"
#include "launch/counters.h"
#include "launch/reports.h"
#include "runtime/allocation.h"
#include "runtime/batch.h"

namespace ocl::launch {

void Replay::run(std::vector<runtime::Address> regions) const {
  const runtime::Allocation arena(*device_, arena_bytes_);
  regions.push_back(arena.address());
  const auto locate = [&](const Place& place) {
    return (place.region ? regions[*place.region] : 0) + place.offset;
  };

  runtime::Queue& queue = device_->queue();
  std::optional<runtime::Batch::Burst> burst(std::in_place);
  for (const Command& command : commands_) {
    if (&command == &commands_.back()) burst.reset();
    if (const auto* launch = std::get_if<Launch>(&command)) {
      Arguments::KernelArguments arguments(launch->arguments.begin(), launch->arguments.end());
      for (const auto& [position, place] : launch->buffers) {
        arguments[position].bits = locate(place);
        arguments[position + 1].bits = runtime::offset_in_segment(locate(place));
      }
      if (launch->report) arguments[*launch->report].bits = reports_->buffer();
      queue.launch(launch->name, *launch->kernel, arguments, launch->groups, launch->group_size,
                   launch->work);
      count_launch();
    } else if (const auto* copy = std::get_if<Copy>(&command)) {
      queue.copy(locate(copy->destination), locate(copy->source), copy->bytes);
    } else {
      std::get<std::function<void()>>(command)();
    }
  }
}

}  // namespace ocl::launch
