#pragma once

#include "graph/module/executable.h"

namespace ocl::graph {

// A contiguous tensor on the host.
struct HostArray {
  DType dtype;
  std::vector<int64_t> shape;
  std::string bytes = {};

  DeviceTensor layout() const { return {dtype, shape}; }
};
using HostArrays = std::vector<HostArray>;

// MLIR's name of a type, such as "f32", "i1" or "ui8".
std::string element_name(DType dtype);
DType parse_element(std::string_view name);

// Tensors on a device, and their memory.
class OwnedTensors {
 public:
  explicit OwnedTensors(int device, const HostArrays& arrays = {});

  const DeviceTensors& tensors() const { return tensors_; }
  runtime::Address add(DeviceTensor tensor);
  // Of the same layouts.
  void upload(const HostArrays& arrays) const;
  // Waits, and throws what kernels have reported.
  HostArrays download() const;

 private:
  int device_;
  DeviceTensors tensors_;
  std::vector<Memory> memory_;
};

// Queues the function.
OwnedTensors call(Executable& executable, const Function& function, const OwnedTensors& inputs);

}  // namespace ocl::graph
