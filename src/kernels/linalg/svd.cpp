#include "kernels/linalg/jacobi.h"
#include "kernels/linalg/scaling.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// Gives each of the orthogonal, ever shorter `columns` a length of 1. Unlike a division, QR also
// finds a direction for those that are zero or only noise, and for any further ones of `out`.
void normalize(const View& out, const View& columns) {
  const int64_t size = column_count(columns);
  const Workspace tau(columns, size, 1);
  factor_qr(columns, tau);
  if (column_count(out) > size) set_identity(out);
  map(
      "diagonal_signs",
      [](Access out, Value r, Value depth) {
        out.store(select(eq(depth, 0), copysign(like(real_part(r), 1), real_part(r)), 0));
      },
      write(columns_of(out, 0, size)), read(columns), depth_below_diagonal(columns));
  reflect(columns, tau, out, Direction::Backward);
}

}  // namespace

// With the longest columns first, A P = Q R. The rotations J make R^T J = W S, so the right
// vectors are P W. Starting from that R^T keeps the sweeps square, and there are far fewer of them.
// The left vectors are those of A conj(P W), which spares the sweeps the product of the rotations.
void decompose_singular(const View& a, const View& values,
                        const std::optional<SingularVectors>& vectors, const View& info) {
  if (row_count(a) < column_count(a)) {
    std::optional<SingularVectors> exchanged;
    if (vectors) exchanged = {vectors->right, vectors->left};
    return decompose_singular(transposed(a), values, exchanged, info);
  }
  if (a.count() == 0) {
    if (vectors) set_identity(vectors->left);
    return fill(info, 0);
  }

  const int64_t size = column_count(a);
  const int64_t height = row_count(a);
  const RealWorkspace unit(a, 1, 1);
  // An identity below the matrix becomes the permutation.
  const Workspace scaled(a, height + (vectors ? size : 0), size);
  const Workspace permuted(a, row_count(scaled), size);
  scale_to(kWorkingExponent, rows_of(scaled, 0, height), a, unit, info);
  set_identity(rows_from(scaled, height));
  order_columns(Spectrum::SingularValues, scaled, height, permuted, values);
  const View factors = rows_of(permuted, 0, height);
  factor_qr(factors, Workspace(a, size, 1));

  const Workspace rotated(a, size, size);
  copy_lower(rotated, transposed(rows_of(factors, 0, size)), Diagonal::Stored);
  const Workspace ordered(a, vectors ? size : 0, size);
  rotate_until_settled(Spectrum::SingularValues, rotated);
  order_columns(Spectrum::SingularValues, rotated, size, ordered, values);
  scale_back(kWorkingExponent, values, unit);
  if (!vectors) return;

  normalize(rotated, ordered);
  multiply(vectors->right, rows_from(permuted, height), rotated);
  multiply(factors, rows_of(scaled, 0, height), vectors->right, {.b = true});
  normalize(vectors->left, factors);
}

}  // namespace ocl::kernels::linalg
