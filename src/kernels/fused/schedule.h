#pragma once

#include <memory>

#include "kernels/fused/binding.h"

namespace ocl::kernels::fused {

// How a program runs for one set of sizes.
class Schedule {
 public:
  virtual ~Schedule() = default;
  virtual void run(const char* name, const Launch& launch) const = 0;
};

// As `map` or as `rows`, which can run any program without a convolution.
std::unique_ptr<Schedule> schedule_loops(const Program& program, const LoopNest& nest);

// Null unless the program's product suits the tiled kernels.
std::unique_ptr<Schedule> schedule_product(const Program& program, const LoopNest& nest);

// A convolution's operands are the input's and the weight's buffers, and then indices: the groups;
// the stride, padding and dilation of each spatial dimension; and the
// sizes and then the strides of the input, of the weight and of the result. The result is dense,
// and the program's loop counts through it in the order of memory.
std::unique_ptr<Schedule> schedule_convolution(const Program& program, const Dims& indices);

}  // namespace ocl::kernels::fused
