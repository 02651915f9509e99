#pragma once

#include <mutex>

#include "graph/module/interpreter.h"
#include "launch/replay.h"

namespace ocl::graph {

// Decoding calls one function again and again with the same sizes, and its kernels are so short
// that the device would wait for the host to choose them. So the second such call is recorded, and
// later ones replay it.
class RepeatedCall {
 public:
  // Does what dispatches.run(frame) does.
  void run(const DispatchList& dispatches, DispatchList::Frame frame);

 private:
  // The sizes, and how each input and result is aligned.
  using Key = std::vector<int64_t>;

  std::mutex mutex_;
  Key last_;
  int64_t calls_ = 0;  // in a row with that key
  std::shared_ptr<const launch::Replay> replay_;
};

}  // namespace ocl::graph
