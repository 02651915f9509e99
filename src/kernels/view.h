#pragma once

#include "launch/launcher.h"
#include "runtime/allocation.h"

namespace ocl::kernels {

using ir::DType;
using ir::Number;
using ir::Value;
using ir::Values;

// A strided tensor in device memory. It owns nothing.
struct View {
  int device = 0;
  runtime::Address address = 0;
  DType dtype = DType::F32;
  Dims sizes;
  Dims strides;

  size_t rank() const { return sizes.size(); }
  int64_t count() const { return product(sizes); }
  const ir::Target& target() const { return launch::launcher(device).target(); }
  // For kernels that compute their own offsets.
  launch::Buffer buffer() const;

  View with_layout(const Dims& new_sizes, const Dims& new_strides) const;
  // The same bytes as another type of the same size.
  View as(DType other) const;
  // As a type that moves these elements exactly, on any device.
  View bits() const { return as(ir::bits_type(dtype)); }
  View unsqueeze(size_t dim) const;
  View slice(size_t dim, int64_t first, int64_t length, int64_t step = 1) const;
  // Replaces `dim` with two dimensions, the first of size `parts`.
  View unflatten(size_t dim, int64_t parts) const;
  View transposed(size_t a, size_t b) const;
};

Dims contiguous_strides(const Dims& sizes);

// A contiguous tensor in a runtime::Allocation of its own.
class Scratch {
 public:
  Scratch(int device, DType dtype, const Dims& sizes);

  const View& view() const { return view_; }

 private:
  runtime::Allocation memory_;
  View view_;
};

}  // namespace ocl::kernels
