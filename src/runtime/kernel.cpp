#include "runtime/kernel.h"

#include <optional>

#include "runtime/program.h"
#include "runtime/recording.h"
#include "runtime/segments.h"
#include "runtime/submitter.h"

namespace ocl::runtime {
namespace {

// A fifth of the peak of the slowest GPUs' compute units, in multiply-adds a second.
constexpr float kLeastRate = 16e9F;

}  // namespace

struct Kernel::State {
  // Of one group, in a launch that spreads over the device.
  Batch::Cost cost_of_group(int64_t groups, int64_t work) const {
    if (work == 0)
      return {.worst = most_groups ? Batch::kLongest / *most_groups : Batch::Seconds{}};
    const int64_t units = std::min<int64_t>(groups, connection.info.compute_units);
    const Batch::Seconds time(static_cast<float>(work) / static_cast<float>(groups * units) /
                              kLeastRate);
    return {time, most_groups ? time : Batch::Seconds{}};
  }

  int64_t groups_in_piece(int64_t groups, int64_t work, Batch::Cost each) const {
    if (!most_groups) return groups;
    if (work == 0) return *most_groups;
    const float fitting = Batch::kLongest / each.worst;
    if (fitting >= static_cast<float>(groups)) return groups;
    // Fewer groups than compute units would take as long.
    return std::max<int64_t>(static_cast<int64_t>(fitting), connection.info.compute_units);
  }

  const Connection& connection;
  Program program;
  std::optional<int64_t> most_groups = {};
};

Kernel::Kernel(const Connection& connection, Form form, const std::string& code,
               const std::string& options, const std::string& entry)
    : state_(new State{connection, Program(connection, form, code, options, entry)}) {}

Kernel::~Kernel() = default;

std::string Kernel::binary() const { return state_->program.binary(); }

void Kernel::split_launches(int64_t most_groups) { state_->most_groups = most_groups; }

void Kernel::launch_idle(const Connection& queue, std::span<const KernelArgument> arguments,
                         int group_size) {
  checked(queue.info, [&] {
    state_->program.entry_point()->enqueue_idle(queue.queue(), arguments, group_size).wait();
  });
}

void Kernel::enqueue(const char* name, const Connection& queue,
                     std::span<const KernelArgument> arguments, int64_t groups, int group_size,
                     int64_t work) {
  if (groups == 0) return;
  const Batch::Cost each = state_->cost_of_group(groups, work);
  const int64_t most = state_->groups_in_piece(groups, work, each);
  Submitter* submitter =
      timeline::is_recording.load(std::memory_order_relaxed) ? nullptr : queue.submitter();
  for (const auto& [bits, size] : submitter != nullptr ? arguments : arguments.first(0)) {
    if (size == KernelArgument::kMemory)
      segment_at(bits, queue);  // throws while the caller can hear
  }
  const std::shared_ptr<EntryPoint> entry = state_->program.entry_point();
  checked(queue.info, [&] {
    for (int64_t first = 0; first < groups; first += most) {
      const int64_t count = std::min(groups - first, most);
      const Piece piece = {first * group_size, count * group_size, group_size};
      const Batch::Cost cost = {each.expected * count, each.worst * count};
      queue.make_room_for(cost);
      if (submitter != nullptr) {
        submitter->launch(entry, arguments, piece);
      } else {
        timeline::enqueue_command(name, timeline::Command::Kernel, queue,
                                  [&](const cl::CommandQueue& on, cl::Event* event) {
                                    entry->enqueue(on, arguments, piece, event);
                                  });
      }
      queue.count_command(cost);
    }
  });
}

}  // namespace ocl::runtime
