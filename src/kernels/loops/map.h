#pragma once

#include "kernels/loops/access.h"

// The schedule of elementwise kernels. A body says what happens at one point of a loop nest. The
// schedule merges and orders the dimensions by the operands' strides, and picks a vector width, so
// that a body is written once for every layout and device.
namespace ocl::kernels {

enum class Lanes : uint8_t {
  Vector,  // the body may be given vectors
  Scalar,  // it branches, loops or uses atomics, and needs one element at a time
  Heavy,   // the same, and each element is worth a work-item even on a CPU
  Serial,  // only for a CPU: one work-item takes all elements, one at a time
};

void run_map(const char* name, Lanes lanes, const Operands& operands,
             const launch::Closure<>& body);

// `map`, for lanes that depend on the device.
template <class Body, class... Args>
void map_in(Lanes lanes, const char* name, Body body, const Args&... values) {
  with_operands([&](const Operands& operands,
                    const launch::Closure<>& bound) { run_map(name, lanes, operands, bound); },
                body, values...);
}

// Runs `body` at every point of the shape that the operands among `values` broadcast to, in no
// particular order. The body gets an Access for each Operand and Accesses for an OperandList; other
// values are staged as launch::Arguments says.
//
//   map("axpy", [](Access y, Value x, Value a) { y.store(a * x + y); }, write(y), read(x), a);
template <Lanes kLanes = Lanes::Vector, class Body, class... Args>
void map(const char* name, Body body, const Args&... values) {
  map_in(kLanes, name, body, values...);
}

}  // namespace ocl::kernels
