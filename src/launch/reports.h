#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace ocl::launch {

// The way back for problems that kernels find, such as an index out of range.
class Reports {
 public:
  explicit Reports(runtime::Device& device);

  runtime::Address buffer() const { return buffer_; }
  // The number under which a kernel of this name reports.
  int enrol(const std::string& name);
  // Call after queueing a kernel that can report.
  void expect() { expected_ = true; }
  // Waits for the queue if such a kernel was queued, and throws its report. The device stays
  // usable.
  void check();

 private:
  void clear();

  runtime::Device& device_;
  runtime::Address buffer_;
  std::atomic<bool> expected_ = false;
  std::mutex mutex_;
  std::vector<std::string> reporters_;
};

}  // namespace ocl::launch
