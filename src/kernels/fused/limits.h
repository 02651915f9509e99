#pragma once

#include <cstdint>

// How much a front end may put into one fused kernel, so that it runs on any device.
namespace ocl::kernels::fused {

// Loads and stores. OpenCL promises 1,024 bytes of parameters.
constexpr int kMostAccesses = 20;
// With a product or a convolution, whose kernel has a copy of its epilogue for each few results.
constexpr int kMostContractionAccesses = 10;
// Of 32 bits. A team merges each in 4 KiB of local memory, and OpenCL promises 32 KiB.
constexpr int kMostReducedWords = 7;
// Up to this size a pointwise kernel takes less time than its launch, so several may share one.
constexpr int64_t kMostSmallElements = 1 << 14;

}  // namespace ocl::kernels::fused
