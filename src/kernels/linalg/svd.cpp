#include "kernels/linalg/jacobi.h"
#include "kernels/linalg/scaling.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// Gives each of the orthogonal, ever shorter `columns` a length of 1. Unlike a division, QR also
// finds a direction for those that are zero or only noise.
void normalize(const View& out, const View& columns) {
  const int64_t size = column_count(columns);
  const Workspace tau(columns, size, 1);
  factor_qr(columns, tau);
  map(
      "diagonal_signs",
      [](Access out, Value r, Value depth) {
        out.store(select(eq(depth, 0), copysign(like(real_part(r), 1), real_part(r)), 0));
      },
      write(out), read(columns), depth_below_diagonal(out));
  reflect(columns, tau, out, Direction::Backward);
}

}  // namespace

// With the longest columns first, A P = Q R. The rotations J make R^T J = W S, so the left
// vectors are Q conj(J) and the right ones P W. Starting from that R^T keeps the sweeps square, and
// there are far fewer of them.
void decompose_singular(const View& a, const View& values,
                        const std::optional<SingularVectors>& vectors, const View& info) {
  if (row_count(a) < column_count(a)) {
    std::optional<SingularVectors> exchanged;
    if (vectors) exchanged = {vectors->right, vectors->left};
    return decompose_singular(transposed(a), values, exchanged, info);
  }
  if (vectors) set_identity(vectors->left);
  if (a.count() == 0) return fill(info, 0);

  const int64_t size = column_count(a);
  const int64_t height = row_count(a);
  const RealWorkspace unit(a, 1, 1);
  // An identity below the matrix becomes the permutation.
  const Workspace permuted(a, height + (vectors ? size : 0), size);
  {
    const Workspace scaled(a, row_count(permuted), size);
    scale_to(kWorkingExponent, rows_of(scaled, 0, height), a, unit, info);
    set_identity(rows_from(scaled, height));
    order_columns(Spectrum::SingularValues, scaled, height, permuted, values);
  }
  const View factors = rows_of(permuted, 0, height);
  const Workspace tau(a, size, 1);
  factor_qr(factors, tau);

  const Workspace stack(a, vectors ? 2 * size : size, size);
  copy_lower(rows_of(stack, 0, size), transposed(rows_of(factors, 0, size)), Diagonal::Stored);
  set_identity(rows_from(stack, size));
  const Workspace ordered(a, vectors ? 2 * size : 0, size);
  rotate_until_settled(Spectrum::SingularValues, stack);
  order_columns(Spectrum::SingularValues, stack, size, ordered, values);
  scale_back(kWorkingExponent, values, unit);
  if (!vectors) return;

  copy_conjugate(columns_of(rows_of(vectors->left, 0, size), 0, size), rows_from(ordered, size));
  reflect(factors, tau, vectors->left, Direction::Backward);
  const View normalized = rows_of(stack, 0, size);
  normalize(normalized, rows_of(ordered, 0, size));
  multiply(vectors->right, rows_from(permuted, height), normalized);
}

}  // namespace ocl::kernels::linalg
