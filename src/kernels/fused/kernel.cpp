#include "kernels/fused/kernel.h"

#include <map>

namespace ocl::kernels::fused {
namespace {

// Making one takes microseconds, so few are kept.
constexpr size_t kMostSchedules = 16;

std::unique_ptr<Schedule> schedule_nest(const Program& program, const Dims& indices) {
  const LoopNest nest(program, indices);
  if (!nest.has_rows()) return nullptr;
  if (auto product = schedule_product(program, nest)) return product;
  return schedule_loops(program, nest);
}

}  // namespace

Kernel& Kernel::of(std::string_view source) {
  static std::mutex mutex;
  static auto& kernels = *new std::map<std::string, Kernel, std::less<>>();
  const std::lock_guard lock(mutex);
  if (const auto found = kernels.find(source); found != kernels.end()) return found->second;
  return kernels.try_emplace(std::string(source), parse(source)).first->second;
}

Kernel::Kernel(Program program)
    : program_(std::move(program)), convolves_(!program_.find(Opcode::Convolution).empty()) {}

void Kernel::run(int device, std::span<const Argument> arguments, Precision precision) {
  require(arguments.size() == program_.arguments.size(), "{} takes {} arguments, but was given {}",
          program_.name, program_.arguments.size(), arguments.size());
  const Launch launch = {program_, device, arguments, precision};
  const std::shared_ptr<const Schedule> schedule = schedule_for(launch.indices());
  if (schedule == nullptr) return;
  try {
    schedule->run(program_.name.c_str(), launch);
  } catch (const launch::KernelRefused&) {
    const launch::PlainSchedules plain;  // only a schedule's last kernel writes more than scratch
    schedule->run(program_.name.c_str(), launch);
  }
}

std::shared_ptr<const Schedule> Kernel::schedule_for(const Dims& indices) {
  const std::lock_guard lock(mutex_);
  for (const auto& [sizes, schedule] : schedules_) {
    if (sizes == indices) return schedule;
  }
  if (schedules_.size() == kMostSchedules) schedules_.erase(schedules_.begin());
  const auto make = convolves_ ? schedule_convolution : schedule_nest;
  return schedules_.emplace_back(indices, make(program_, indices)).second;
}

}  // namespace ocl::kernels::fused
