#pragma once

#include "kernels/loops/operand.h"
#include "kernels/loops/reducers.h"

// Gathers and scatters. PyTorch's many indexing operators differ only in where each coordinate
// comes from, so they share one description, and with it their bounds checks.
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
  // Whether scattered values that meet in one element do so in the row-major order of `shape`.
  bool is_ordered = false;

  // One index tensor for `dim`; the other dimensions are followed in order.
  static Indexing along(size_t dim, const Dims& shape, const View& index);
};

void gather(const char* name, const View& out, const View& tensor, const Indexing& indexing);

// Of several values for one element the last stays, or any if the indexing is not ordered.
void scatter(const char* name, const View& tensor, const Indexing& indexing, const View& source);
void scatter(const char* name, const View& tensor, const Indexing& indexing, Number value);
// Merges the values into the elements. `source` has the tensor's type.
void scatter_reduce(const char* name, const Reducer& reducer, const View& tensor,
                    const Indexing& indexing, const View& source);
inline void scatter_add(const char* name, const View& tensor, const Indexing& indexing,
                        const View& source) {
  scatter_reduce(name, kSum, tensor, indexing, source);
}

// Where `mask` is true, takes element `running_count - 1` of the vector `source`.
void masked_scatter(const View& tensor, const View& mask, const View& running_count,
                    const View& source);

// Checks input without waiting for the device: a false element raises at the next synchronisation.
void report_unless(const char* name, const View& is_allowed);

}  // namespace ocl::kernels
