#pragma once

#include <span>

#include "kernels/loops/rows.h"

// Multi-tensor apply: one elementwise body over many tensors in one launch. An optimizer's step
// would otherwise launch a small kernel for each parameter.
namespace ocl::kernels {

// An operand of one call among many.
struct Part {
  enum class Role : uint8_t {
    Absent,
    Read,           // dense, with an element at each position
    Write,          // the same; it can be read as well
    ReadOne,        // one element
    WriteForChunk,  // an element for each chunk
    Scalar,
    Position,  // counts the call's elements
  };

  Role role = Role::Absent;
  DType dtype = DType::Bool;
  uint64_t bits = 0;  // an Address, or a Number's

  static Part of(Number scalar) {
    return {Role::Scalar, scalar.dtype(), static_cast<uint64_t>(scalar.bits())};
  }
};

struct DenseCall {
  int64_t count = 0;
  SmallVector<Part, 6> parts;
};

// Calls whose parts have the same roles and types.
struct DenseCalls {
  int device = 0;
  std::vector<DenseCall> list;
  int64_t chunk_length = 0;  // a multiple of 16, or 0 to leave it to the schedule

  // Whether one call writes memory that another uses, or a part of memory that it also reads.
  bool overlap() const;
};

void run_multi_tensor(const char* name, const DenseCalls& calls, const Operands& shared,
                      const launch::Closure<Row&, Accesses>& program);

// Runs a row program on each chunk of each call, with as many calls to a launch as its arguments
// have room for. The calls must not overlap. The program takes the chunk and the call's parts, then
// its values as map's body does. Their operands have one element each; two others may be Buffers.
template <class Program, class... Args>
void multi_tensor(const char* name, const DenseCalls& calls, Program program,
                  const Args&... values) {
  with_operands(
      [&](const Operands& shared, const launch::Closure<Row&, Accesses>& bound) {
        run_multi_tensor(name, calls, shared, bound);
      },
      program, values...);
}

}  // namespace ocl::kernels
