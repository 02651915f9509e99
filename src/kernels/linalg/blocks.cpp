#include "kernels/linalg/blocks.h"

#include "kernels/contraction/matmul.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {

using namespace ir;

Operand depth_below_diagonal(const View& a) {
  return offsets({row_count(a), column_count(a)}, {1, -1});
}

Workspace::Workspace(const View& model, int64_t rows, int64_t columns, std::optional<DType> type)
    : memory_(model.device, type.value_or(model.dtype), {batch_count(model), columns, rows}) {
  View::operator=(memory_.view().transposed(1, 2));
}

void multiply(const View& out, const View& a, const View& b, Conjugated conjugated) {
  contract("linalg_product", matmul(out, a, b), conjugated);
}

void add_product(const View& out, const View& a, const View& b, Number factor,
                 Conjugated conjugated) {
  Contraction product = matmul(out, a, b);
  product.alpha = factor;
  product.addend = read(product.out);
  contract("linalg_update", product, conjugated);
}

void set_identity(const View& out) {
  map(
      "identity",
      [](Access out, Value depth) { out.store(select(eq(depth, 0), like(depth, 1), 0)); },
      write(out), depth_below_diagonal(out));
}

void copy_lower(const View& out, const View& in, Diagonal diagonal) {
  map(
      "lower_triangle",
      [](Access out, Value x, Value depth, Value first_copied) {
        out.store(select(depth >= first_copied, x, cast_like(eq(depth, 0), x)));
      },
      write(out), read(in), depth_below_diagonal(out), int64_t{diagonal == Diagonal::Unit});
}

}  // namespace ocl::kernels::linalg
