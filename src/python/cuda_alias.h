#pragma once

#include <pybind11/pybind11.h>

// The part of TORCH_OCL_AS_CUDA that Python cannot do; python/torch_ocl/cuda_alias has the rest.
//
// PyTorch turns every device name into a device in one constructor, so rebinding that covers
// factories, `to`, generators and autocast, and adds nothing to an operator's call. In the other
// direction, a device tells programs that it is "cuda", but tells PyTorch the truth. PyTorch thus
// keeps out of its paths for cuDNN and for Triton's CUDA backend.
namespace ocl {

void bind_cuda_alias(pybind11::module_& module);

}  // namespace ocl
