#pragma once

#include "kernels/fused/kernel.h"
#include "torch/tensors.h"

namespace ocl::aten {

// Gathers the arguments of one launch of a fused kernel, and checks them against its program.
class FusedCall {
 public:
  explicit FusedCall(kernels::fused::Kernel& kernel) : kernel_(kernel) {}

  const kernels::fused::Node& next() const;
  // The tensor must outlive the call.
  void add(const Tensor& tensor);
  void add(Number number);
  // A kernel without buffers runs on `device`.
  void run(int device) const;

 private:
  void launch(int device, kernels::Precision precision) const;

  kernels::fused::Kernel& kernel_;
  SmallVector<kernels::fused::Argument, 32> arguments_;
  SmallVector<const Tensor*, 32> tensors_;  // null for a number
  std::optional<int> device_;
};

}  // namespace ocl::aten
