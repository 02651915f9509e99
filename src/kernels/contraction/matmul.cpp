#include "kernels/contraction/matmul.h"

namespace ocl::kernels {

// The nest is (batches..., depth, row, column), so an addend broadcasts as it does against a
// matrix.
Contraction matmul(const View& out, const View& a, const View& b) {
  const size_t depth = out.rank() - 2;
  const size_t row = depth + 1;
  const size_t column = depth + 2;
  return {.out = out.unsqueeze(depth),
          .a = {read(a.transposed(depth, row).unsqueeze(column))},
          .b = {read(b.unsqueeze(row))},
          .rows = DimSet().set(row),
          .columns = DimSet().set(column),
          .depth = DimSet().set(depth)};
}

}  // namespace ocl::kernels
