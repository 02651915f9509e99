#pragma once

#include "kernels/indexing/indexing.h"

namespace ocl::kernels {

// scatter_reduce without atomics: it sorts the destinations, and merges each run of equal ones. The
// order is kept, so the reducer need not be commutative.
void scatter_in_order(const char* name, const Reducer& reducer, const View& tensor,
                      const Indexing& indexing, const View& source);

}  // namespace ocl::kernels
