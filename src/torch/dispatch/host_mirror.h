#pragma once

#include <unordered_map>
#include <vector>

#include "torch/tensors.h"

namespace ocl::aten {

// Host copies of device tensors that keep their strides and share memory as the originals do, so
// that a CPU kernel sees the same layouts and the same overlaps.
class HostMirror {
 public:
  explicit HostMirror(const std::vector<Tensor>& tensors);

  // One of those given. Asking twice gives the same tensor.
  const Tensor& of(const Tensor& tensor);
  // Resizes the tensor as the CPU kernel resized its copy, and writes the copy's elements to it.
  void write_back(const Tensor& tensor);

 private:
  struct Span {
    int64_t begin = std::numeric_limits<int64_t>::max();
    int64_t end = 0;
    c10::Storage host = {};
  };

  std::unordered_map<const c10::StorageImpl*, Span> spans_;
  std::unordered_map<const c10::TensorImpl*, Tensor> copies_;
};

}  // namespace ocl::aten
