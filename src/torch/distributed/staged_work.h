#pragma once

#include <future>
#include <torch/csrc/distributed/c10d/Work.hpp>

#include "torch/distributed/footprint.h"
#include "torch/distributed/wire.h"

namespace ocl::aten {

using Tensors = std::vector<Tensor>;
using WorkPointer = c10::intrusive_ptr<c10d::Work>;

// A collective on copies of its tensors in pinned memory. CPU tensors are their own copies,
// if they have the right form.
struct Collective {
  c10d::OpType type;
  Tensors inputs;
  Tensors outputs;  // one that is an input too has the same copy
  // Starts it on the copies.
  std::function<WorkPointer(Tensors& inputs, Tensors& outputs)> start;
  Wire wire = {};
};

// Each collective gets a thread and two side streams, so that its copies and its traffic overlap
// the computation that is queued after it. One thread for all would let a receive that waits hold
// up the send that it waits for.
class Stager {
 public:
  Stager();

  // They start in the order of these calls, as all ranks must agree on one. One that shares memory
  // with an earlier one sees its results, and a barrier ends after all earlier collectives.
  WorkPointer submit(Collective collective);

 private:
  struct Underway {
    Footprint footprint;
    std::shared_future<void> delivered;
  };

  std::mutex mutex_;
  std::vector<Underway> underway_;
  std::shared_future<void> last_start_;
};

// Gives the threads of collectives that have ended the time to let go of their tensors. They may
// need Python's lock for that, which the caller must not hold.
void let_collectives_leave();

}  // namespace ocl::aten
