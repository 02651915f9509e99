#pragma once

#include <mutex>

#include "kernels/fused/schedule.h"
#include "kernels/tuning/precision.h"

namespace ocl::kernels::fused {

// A program, ready to run at any sizes, on any device and from any thread.
class Kernel {
 public:
  // One for each text, for the life of the process: the launcher's cache refers to it.
  static Kernel& of(std::string_view source);

  explicit Kernel(Program program);

  const Program& program() const { return program_; }
  bool convolves() const { return convolves_; }
  void run(int device, std::span<const Argument> arguments, Precision precision = {});

 private:
  // Null if there is nothing to do.
  std::shared_ptr<const Schedule> schedule_for(const Dims& indices);

  Program program_;
  bool convolves_;
  std::mutex mutex_;
  std::vector<std::pair<Dims, std::shared_ptr<const Schedule>>> schedules_;  // the latest is last
};

}  // namespace ocl::kernels::fused
