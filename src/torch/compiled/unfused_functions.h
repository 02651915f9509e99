#pragma once

#include "kernels/fused/program.h"
#include "torch/tensors.h"

// A fused kernel's scalar functions and reductions, as operators on whole tensors.
namespace ocl::aten {

// The operands broadcast.
Tensor call_unfused(const kernels::fused::Node& call, at::TensorList operands);

// The values of the state. The operands have the dimensions `inner` in full, and the results keep
// them with a size of 1.
std::vector<Tensor> reduce_unfused(const kernels::fused::Node& reduction, at::TensorList operands,
                                   IntArrayRef inner);

}  // namespace ocl::aten
