#pragma once

#include "kernels/contraction/matrix.h"
#include "kernels/tuning/gemm_tiles.h"

namespace ocl::kernels {

// Gives a GEMM kernel the callbacks, macros and types with which it loads one factor.
struct FactorLoads {
  ir::Kernel& kernel;
  std::string name;  // "a" or "b"
  const Matrix::Staged& factor;
  std::function<Value()> batch;

  // For cpu.cl.
  void add_vectors(DType sum) const;
  // For gpu.cl. `depth` is the whole product's. Converting narrow floats late hides their loads'
  // latency, but takes registers.
  void add_words(DType sum, WordFormat format, Value depth, bool may_widen_late) const;
  // For block_loader.cl.
  void add_bits(DType stored, bool has_asynchronous_copies) const;
  // For copies and prefetches.
  void add_addresses() const;

 private:
  void define(const char* suffix, int value) const;
  void describe_runs(ir::Type type, int lanes) const;
};

}  // namespace ocl::kernels
