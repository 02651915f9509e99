#pragma once

#include "kernels/contraction/complex_product.h"
#include "kernels/linalg/linalg.h"
#include "kernels/pointwise/complex.h"

// The pieces that blocked algorithms are made of.
namespace ocl::kernels::linalg {

// The most columns that one kernel factors or solves for. The rest of the work is in products.
constexpr int64_t kBlock = 32;

inline int64_t batch_count(const View& a) { return a.sizes[0]; }
inline int64_t row_count(const View& a) { return a.sizes[1]; }
inline int64_t column_count(const View& a) { return a.sizes[2]; }
inline View transposed(const View& a) { return a.transposed(1, 2); }

inline View rows_of(const View& a, int64_t begin, int64_t end) {
  return a.slice(1, begin, end - begin);
}
inline View columns_of(const View& a, int64_t begin, int64_t end) {
  return a.slice(2, begin, end - begin);
}
inline View rows_from(const View& a, int64_t first) { return rows_of(a, first, row_count(a)); }
inline View columns_from(const View& a, int64_t first) {
  return columns_of(a, first, column_count(a));
}

// Where a recursion cuts `size`, which is more than one block, into two.
inline int64_t half_in_blocks(int64_t size) { return round_up(size / 2, kBlock); }

// The row minus the column.
Operand depth_below_diagonal(const View& a);

// Column-major scratch matrices, as many as `model` has.
class Workspace : public View {
 public:
  Workspace(const View& model, int64_t rows, int64_t columns, std::optional<DType> type = {});

 private:
  Scratch memory_;
};

// The same, of real numbers even if the model's are complex.
struct RealWorkspace : Workspace {
  RealWorkspace(const View& model, int64_t rows, int64_t columns)
      : Workspace(model, rows, columns, part_type(model.dtype)) {}
};

void multiply(const View& out, const View& a, const View& b, Conjugated conjugated = {});
// out += factor * a @ b
void add_product(const View& out, const View& a, const View& b, Number factor,
                 Conjugated conjugated = {});
inline void subtract_product(const View& out, const View& a, const View& b,
                             Conjugated conjugated = {}) {
  add_product(out, a, b, -1, conjugated);
}

}  // namespace ocl::kernels::linalg
