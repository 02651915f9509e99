#pragma once

#include "graph/module/executable.h"
#include "graph/module/routines.h"

namespace ocl::kernels::fused {
class Kernel;
}

namespace ocl::graph {

// What carries out each dispatch of a list, looked up once.
class DispatchList {
 public:
  explicit DispatchList(const std::vector<Dispatch>& dispatches);

  struct Frame {
    const Function& function;
    int device;
    std::vector<int64_t> sizes;
    std::vector<runtime::Address> addresses;  // by buffer; those of slots and results are to come
    MakeOutput make_output = {};

    // Gives the results their addresses, unless they have them. Their sizes must be known.
    void make_outputs();
  };

  // Without jumps, and with no size that depends on data.
  bool is_straight() const { return is_straight_; }

  // Queues the dispatches, and waits only where a size is read.
  void run(Frame frame) const;

 private:
  class Interpreter;
  struct Step {
    const Dispatch* dispatch;
    kernels::fused::Kernel* kernel = nullptr;
    const Routine* routine = nullptr;
  };

  std::vector<Step> steps_;
  bool is_straight_ = true;
};

}  // namespace ocl::graph
