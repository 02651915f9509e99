#pragma once

#include "kernels/view.h"

// Sorting and top-k. Short runs are sorted first, by a work-item, a subgroup or a work-group, and
// then merged. Each of the by_ files is one such schedule.
namespace ocl::kernels {

enum class SortOrder : uint8_t { Ascending, Descending };

// A stable sort along `dim`, with NaN as the largest value. The outputs take as many of the first
// elements as they have room for, so top-k is a sort into short outputs, and costs O(n log k).
void sort(const View& values, const View& indices, const View& in, size_t dim, SortOrder order);

}  // namespace ocl::kernels
