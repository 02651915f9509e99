#pragma once

#include "kernels/view.h"

// Stream compaction: the coordinates of a contiguous mask's true elements. The mask is cut into
// chunks, and a scan of their counts tells each where its coordinates start.
namespace ocl::kernels {

int64_t chunks_of_mask(const View& mask);
// For each chunk, how many elements are true up to its end.
void count_true(const View& counts, const View& mask);
// A row of `out` for each true element, as far as it has rows.
void list_coordinates(const View& out, const View& mask, const View& counts);

}  // namespace ocl::kernels
