#pragma once

#include "kernels/loops/access.h"

namespace ocl::kernels {

// An argument of a body that reads a tensor at computed points of its last dimensions.
struct Addressed {
  struct Staged {
    Value buffer;
    Values sizes;
    Values strides;

    Value offset(Value start, const Values& point) const {
      const size_t skipped = strides.size() - point.size();
      for (size_t d = 0; d < point.size(); ++d) start = start + point[d] * strides[skipped + d];
      return start;
    }
    Value at(Value start, const Values& point) const {
      return widen(ir::load(buffer, offset(start, point)));
    }
    Value at(const Values& point) const { return at(ir::index_constant(0), point); }
    Value zero() const { return ir::constant(compute_type(buffer.dtype()), 0); }
  };

  View view;

  // The offset that the dimensions before the last `rank` give.
  Operand starts(size_t rank) const {
    Dims sizes = view.sizes;
    std::fill(sizes.end() - rank, sizes.end(), 1);
    return on_device(view.device, offsets(sizes, view.strides));
  }
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(view.buffer()), arguments(view.sizes), arguments(view.strides)};
  }
};

// In the last `rank` dimensions.
inline OperandList last_coordinates(const Dims& sizes, size_t rank) {
  OperandList list;
  for (size_t d = sizes.size() - rank; d < sizes.size(); ++d) list.push_back(coordinate(sizes, d));
  return list;
}

}  // namespace ocl::kernels
