#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "kernels/random/random.h"

namespace ocl::aten {

// The random streams that an operator has taken. If it is called again, it gets the same ones: a
// backward pass may already have been told of them, and the generator has moved on.
class DrawLog {
 public:
  DrawLog() : outer_(current_) {
    if (outer_ == nullptr) current_ = this;
  }
  explicit DrawLog(std::vector<kernels::RandomStream> streams)
      : streams_(std::move(streams)), repeated_(0), outer_(std::exchange(current_, this)) {}
  ~DrawLog() { current_ = outer_; }
  DrawLog(const DrawLog&) = delete;
  DrawLog& operator=(const DrawLog&) = delete;

  const std::vector<kernels::RandomStream>& streams() const { return streams_; }
  void rewind() { repeated_ = 0; }

  template <class Draw>
  static kernels::RandomStream next(const Draw& draw) {
    DrawLog* log = current_;
    if (log == nullptr) return draw();
    if (!log->repeated_ || log->streams_.empty()) return log->streams_.emplace_back(draw());
    // Each retry after a refusal goes through them again.
    return log->streams_[(*log->repeated_)++ % log->streams_.size()];
  }

 private:
  static inline constinit thread_local DrawLog* current_ = nullptr;

  std::vector<kernels::RandomStream> streams_;
  std::optional<size_t> repeated_;
  DrawLog* outer_;
};

}  // namespace ocl::aten
