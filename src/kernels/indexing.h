#pragma once

#include "kernels/loops/operand.h"

namespace ocl::kernels {

// Picks an element of a tensor for each point of `shape`. Each of the tensor's dimensions either
// follows one of `shape`, or takes its coordinate from an index tensor that broadcasts to `shape`.
// An index out of range is reported to the host, and touches no memory.
struct Indexing {
  static constexpr int64_t kNone = -1;
  struct Index {
    size_t dim;
    View values;
  };

  Dims shape;
  Dims followed;  // for each dimension of `shape`: the tensor's dimension, or kNone
  SmallVector<Index, 2> indices;
  bool wraps = false;  // whether a negative index counts from the end

  // One index tensor for `dim`; the other dimensions are followed in order.
  static Indexing along(size_t dim, const Dims& shape, const View& index);
};

void gather(const char* name, const View& out, const View& tensor, const Indexing& indexing);

// Of several values for one element, any may stay.
void scatter(const char* name, const View& tensor, const Indexing& indexing, const View& source);
void scatter(const char* name, const View& tensor, const Indexing& indexing, Number value);
// The order of the additions is not fixed. `source` has the tensor's type.
void scatter_add(const char* name, const View& tensor, const Indexing& indexing,
                 const View& source);

// Writes the coordinates of each true element of `mask` to row `running_count - 1` of `out`.
void list_coordinates(const View& out, const View& mask, const View& running_count);

}  // namespace ocl::kernels
