#include "ir/math.h"
#include "kernels/linalg/jacobi.h"
#include "kernels/linalg/scaling.h"
#include "kernels/linalg/tridiagonal.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// Up to here a Jacobi sweep is one launch, where a reduction takes two for each column.
constexpr int64_t kLargestForJacobi = 2 * kBlock;
// No eigenvalue of a tridiagonal matrix is this large, if its elements are below 2.
constexpr int kBeyondSpectrum = 8;

void mirror_and_scale(int exponent, const View& out, const View& a, const View& unit) {
  map(
      "mirror_lower",
      [](Access out, Value x, Value mirrored, Value depth) {
        if (is_complex(x.dtype())) x = select(eq(depth, 0), cast_like(real_part(x), x), x);
        out.store(select(depth >= 0, x, conjugate(mirrored)));
      },
      write(out), read(a), read(transposed(a)), depth_below_diagonal(a));
  scale_to(exponent, out, out, unit);
}

void copy_unless_nan(const View& out, const View& in, const View& unit) {
  map(
      "eigenvectors",
      [](Access out, Value x, Value unit) {
        out.store(select(math::is_nan(unit), cast_like(unit, x), x));
      },
      write(out), read(in), read(unit));
}

void decompose_by_rotations(const View& a, const View& values, const std::optional<View>& vectors) {
  const int64_t size = row_count(a);
  const Workspace stack(a, 2 * size, size);
  const RealWorkspace unit(a, 1, 1);
  mirror_and_scale(kWorkingExponent, rows_of(stack, 0, size), a, unit);
  set_identity(rows_from(stack, size));
  rotate_until_settled(Spectrum::Eigenvalues, stack);
  const Workspace ordered(a, vectors ? 2 * size : 0, size);
  order_columns(Spectrum::Eigenvalues, stack, size, ordered, values);
  scale_back(kWorkingExponent, values, unit);
  if (vectors) copy_unless_nan(*vectors, rows_from(ordered, size), unit);
}

void decompose_by_reduction(const View& a, const View& values, const std::optional<View>& vectors) {
  const int64_t size = row_count(a);
  const Workspace reflectors(a, size, size);
  const RealWorkspace unit(a, 1, 1);
  mirror_and_scale(0, reflectors, a, unit);

  // The padding is coupled to nothing, and its eigenvalues come last.
  const int64_t padded = halvable_size(size);
  const RealWorkspace bands(a, padded, 2);
  fill(columns_of(bands, 0, 1), kBeyondSpectrum);
  fill(columns_of(bands, 1, 2), 0);
  const View own_bands = rows_of(bands, 0, size);
  const Workspace tau(a, size, 1);
  reduce_to_tridiagonal(reflectors, tau, own_bands);
  const RealWorkspace bands_unit(a, 1, 1);
  scale_to(0, own_bands, own_bands, bands_unit);

  const RealWorkspace all_values(a, padded, 1);
  const RealWorkspace all_vectors(a, padded, padded);
  decompose_tridiagonal(bands, all_values, all_vectors);
  copy(values, rows_of(all_values, 0, size));
  scale_back(0, values, bands_unit);
  scale_back(0, values, unit);
  if (!vectors) return;
  copy_unless_nan(*vectors, columns_of(rows_of(all_vectors, 0, size), 0, size), unit);
  reflect(rows_from(reflectors, 1), rows_of(tau, 0, size - 1), rows_from(*vectors, 1),
          Direction::Backward);
}

}  // namespace

void decompose_symmetric(const View& a, const View& values, const std::optional<View>& vectors) {
  if (a.count() == 0) return;
  (row_count(a) <= kLargestForJacobi ? decompose_by_rotations : decompose_by_reduction)(a, values,
                                                                                        vectors);
}

}  // namespace ocl::kernels::linalg
