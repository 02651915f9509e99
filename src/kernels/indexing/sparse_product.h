#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

// sums += a sparse matrix @ dense. The matrix is three vectors with an element for each entry,
// sorted by row. `sums` is a whole allocation of a compute type.
void add_sparse_product(const View& sums, const View& rows, const View& columns, const View& values,
                        const View& dense);

}  // namespace ocl::kernels
