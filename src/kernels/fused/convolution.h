#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/fused/loop_nest.h"

namespace ocl::kernels::fused {

// A convolution node's operands, for given sizes. schedule.h gives their order.
struct ConvolutionOperands {
  struct Layout {
    Dims sizes;
    Dims strides;
  };

  ConvolutionOperands(const Program& program, const Node& node, const LoopNest& nest);

  // The result's, outermost first.
  Dims sizes_in_order() const;

  Convolution geometry;
  Layout in;
  Layout weight;
  Layout out;
  Dims order;  // of the result's dimensions in memory, outermost first
};

}  // namespace ocl::kernels::fused
