#pragma once

#include <map>

#include "kernels/convolution/layer.h"

namespace ocl::kernels {

// The elements of one plane that lie at constant distances from a corner. Each is loaded once,
// when it is first asked for, and is zero outside the plane.
class Patch {
 public:
  // `plane` is its offset in the tensor.
  Patch(const Strided::Staged& tensor, Value plane, Value y, Value x)
      : tensor_(tensor),
        corner_(plane + y * tensor.stride(kY) + x * tensor.stride(kX)),
        y_(y),
        x_(x) {}

  Value contains(int down, int across) const;
  Value load(int down, int across);
  // Does nothing outside the plane.
  void store(int down, int across, Value value) const;

 private:
  Value offset(int down, int across) const;

  const Strided::Staged& tensor_;
  Value corner_;
  Value y_;
  Value x_;
  std::map<std::pair<int, int>, Value> loaded_;
};

}  // namespace ocl::kernels
