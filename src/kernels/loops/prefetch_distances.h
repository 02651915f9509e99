#pragma once

// How far ahead a CPU kernel prefetches, in bytes.
namespace ocl::kernels {

// For a few streams. The CPU's own prefetcher stops at each page's end.
constexpr int kPageAhead = 4096;
// For a matrix-vector product's columns, each of which is a stream.
constexpr int kWeightsAhead = 1024;

}  // namespace ocl::kernels
