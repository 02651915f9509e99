#pragma once

#include <chrono>
#include <string_view>
#include <thread>

namespace ocl::launch {

// Lives as long as one build. If builds have kept a user at a terminal waiting for some seconds, a
// line there says why. It is said again only after a minute without builds.
class BuildNotice {
 public:
  explicit BuildNotice(std::string_view device_name);
  ~BuildNotice();
  BuildNotice(const BuildNotice&) = delete;
  BuildNotice& operator=(const BuildNotice&) = delete;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::jthread timer_;  // a single build may take long, and its own thread cannot speak
};

}  // namespace ocl::launch
