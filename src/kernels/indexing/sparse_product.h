#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

// sums += a sparse matrix @ dense, in no fixed order. The matrix is three vectors with an element
// for each entry. They may come in any order, but are fastest sorted by row. `sums` has a compute
// type.
void add_sparse_product(const View& sums, const View& rows, const View& columns, const View& values,
                        const View& dense);

}  // namespace ocl::kernels
