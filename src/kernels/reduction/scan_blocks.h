#pragma once

#include "kernels/loops/reducers.h"
#include "kernels/view.h"

// A GPU's scan of long lines that lie close together in memory. A work-group takes a block of a
// line through local memory, so that neighbouring work-items touch neighbouring elements.
namespace ocl::kernels::scan_blocks {

// 0 if these lines are better left to single work-items.
int64_t length_for(const View& out, const View& in, size_t dim);

// `totals` has an element for each block, of the type to compute in. `as` is the result's type.
void take_totals(const char* name, const Reducer& reducer, const View& totals, const View& in,
                 size_t dim, DType as);
// The first block of each line does not read `totals`, which have been scanned.
void scan(const char* name, const Reducer& reducer, const View& out, const View& in,
          const View& totals, size_t dim);

}  // namespace ocl::kernels::scan_blocks
