#pragma once

#include "kernels/tuning/precision.h"
#include "torch/aten.h"

// PyTorch's settings for the precision of products, which it keeps under CUDA's name.
namespace ocl::aten {

inline bool is_set_to_tf32(at::Float32Op op) {
  return at::globalContext().float32Precision(at::Float32Backend::CUDA, op) ==
         at::Float32Precision::TF32;
}

inline bool matmul_allows_tf32() {
  return is_set_to_tf32(at::Float32Op::MATMUL) && !at::NoTF32Guard::should_disable_tf32();
}

inline kernels::Precision matmul_precision() {
  return {matmul_allows_tf32(), at::globalContext().allowFP16AccumulationCuBLAS()};
}

// cuDNN's setting is on by default, so it alone is no sign that the user wants less precision.
inline bool convolution_allows_tf32() {
  return matmul_allows_tf32() && is_set_to_tf32(at::Float32Op::CONV);
}

}  // namespace ocl::aten
