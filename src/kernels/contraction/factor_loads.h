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
  // Converting or decoding a run only when it is needed hides its loads' latency, but takes
  // registers.
  bool may_unpack_late;

  // For cpu.cl.
  void add_vectors(DType sum) const;
  void add_prefetch() const;
  // For gpu.cl. `depth` is the whole product's.
  void add_words(DType sum, WordFormat format, Value depth) const;
  // For block_loader.cl.
  void add_bits(DType stored, Value depth, bool has_asynchronous_copies) const;

 private:
  void add_addresses() const;
  void define(const char* suffix, int value) const;
  void describe_runs(ir::Type type, int lanes) const;
  using Read = std::function<Value(Value origin, Value k)>;
  void add_loads(ir::Type origin, const Read& read,
                 const std::function<Value(Value)>& unpack) const;
  void add_decoding_loads(ir::Type origin, Value depth, const Read& read) const;
};

}  // namespace ocl::kernels
