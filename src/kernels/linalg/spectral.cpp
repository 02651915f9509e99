#include <limits>

#include "ir/math.h"
#include "kernels/linalg/jacobi.h"
#include "kernels/map.h"
#include "kernels/rows.h"

// Symmetric eigenvalues and singular values.
namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// The size that a matrix's largest element is brought to. Sums of squares still fit in float32,
// and as many small elements as possible keep theirs.
constexpr double kWorkingSize = 0x1p40;
// What LAPACK's `info` is for a matrix with NaN.
constexpr int kHoldsNan = -4;

// A power of two near `x` that is safe to divide by, or NaN if `x` is not finite.
Value power_of_two_near(Value x) {
  const bool is_double = x.dtype() == DType::F64;
  const double smallest =
      is_double ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  const Value bits = bitcast(math::clamp(x, like(x, smallest), like(x, 1 / smallest)),
                             unsigned_of_size(byte_size(x.dtype())));
  const int fraction_bits = is_double ? 52 : 23;
  return select(math::is_nan(x) | math::is_inf(x), std::numeric_limits<double>::quiet_NaN(),
                bitcast(bits >> fraction_bits << fraction_bits, x.dtype()));
}

void scale_for_work(const View& out, const View& in, const View& unit,
                    const std::optional<View>& info) {
  rows(
      "linalg_scale", DimSet().set(1).set(2),
      [](Row& row, Access out, Access unit, Access info, Access in) {
        const Value largest = row.reduce(kMax, [&] { return fabs(in.load()); });
        const Value power = power_of_two_near(largest);
        unit.store(power);
        info.store(to_index(math::is_nan(largest)) * kHoldsNan);
        row.each([&] { out.store(in.load() / power * kWorkingSize); });
      },
      write(out), write(unit), write_if(info), read(in));
}

void scale_back(const View& values, const View& unit) {
  map(
      "linalg_scale_back",
      [](Access value, Value unit) { value.store(value.load() / kWorkingSize * unit); },
      write(values), read(unit));
}

// Gives each of the orthogonal, ever shorter `columns` a length of 1. Unlike a division, QR also
// finds a direction for those that are zero or only noise.
void normalize(const View& out, const View& columns) {
  const int64_t size = column_count(columns);
  const Workspace tau(columns, size, 1);
  factor_qr(columns, tau);
  map(
      "diagonal_signs",
      [](Access out, Value r, Value depth) {
        out.store(select(eq(depth, 0), copysign(like(r, 1), r), 0));
      },
      write(out), read(columns), depth_below_diagonal(out));
  reflect(columns, tau, out, Direction::Backward);
}

}  // namespace

void decompose_symmetric(const View& a, const View& values, const std::optional<View>& vectors) {
  if (a.count() == 0) return;
  const int64_t size = row_count(a);
  const Workspace stack(a, 2 * size, size);
  const View square = rows_of(stack, 0, size);
  map(
      "mirror_lower",
      [](Access out, Value x, Value mirrored, Value depth) {
        out.store(select(depth >= 0, x, mirrored));
      },
      write(square), read(a), read(transposed(a)), depth_below_diagonal(a));
  const Workspace unit(a, 1, 1);
  scale_for_work(square, square, unit, std::nullopt);
  set_identity(rows_from(stack, size));

  const Workspace ordered(a, vectors ? 2 * size : 0, size);
  rotate_until_settled(Spectrum::Eigenvalues, stack);
  order_columns(Spectrum::Eigenvalues, stack, size, ordered, values);
  scale_back(values, unit);
  if (!vectors) return;
  map(
      "eigenvectors",
      [](Access out, Value x, Value unit) { out.store(select(math::is_nan(unit), unit, x)); },
      write(*vectors), read(rows_from(ordered, size)), read(unit));
}

// With the longest columns first, A P = Q R. The rotations J make R^T J = W S, so U = Q J and
// V = P W. Starting from that R^T keeps the sweeps square, and there are far fewer of them.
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
  const Workspace unit(a, 1, 1);
  // An identity below the matrix becomes the permutation.
  const Workspace permuted(a, height + (vectors ? size : 0), size);
  {
    const Workspace scaled(a, row_count(permuted), size);
    scale_for_work(rows_of(scaled, 0, height), a, unit, info);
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
  scale_back(values, unit);
  if (!vectors) return;

  copy(columns_of(rows_of(vectors->left, 0, size), 0, size), rows_from(ordered, size));
  reflect(factors, tau, vectors->left, Direction::Backward);
  const View normalized = rows_of(stack, 0, size);
  normalize(normalized, rows_of(ordered, 0, size));
  multiply(vectors->right, rows_from(permuted, height), normalized);
}

}  // namespace ocl::kernels::linalg
