#pragma once

#include <optional>

#include "kernels/pointwise/elementwise.h"

// Dense linear algebra on real and complex numbers of single or double precision. Every view is
// (batch, row, column), and a vector is one column. Factors, pivots and `info` are stored as LAPACK
// stores them. What is factored in place must be column-major, except for Cholesky; all else may
// have any strides. Eigenvalues and singular values are real.
namespace ocl::kernels::linalg {

enum class Diagonal : uint8_t { Stored, Unit };
enum class Direction : uint8_t { Forward, Backward };

void set_identity(const View& out);
// The lower triangle of `in`, with zeros above it.
void copy_lower(const View& out, const View& in, Diagonal diagonal);

// b = inverse(a) @ b. Reads only that triangle of `a`.
void solve_triangular(const View& a, const View& b, Triangle triangle, Diagonal diagonal);

// Reads the lower triangle, and leaves L there and zeros above.
void factor_cholesky(const View& a, const View& info);

void factor_lu(const View& a, const View& pivots, const View& info, bool pivoting);
// Exchanges row i with the one that pivots[i] names, counting from 1, for each i in turn.
void swap_rows(const char* name, const View& a, const View& pivots, Direction direction);

// Bunch and Kaufman's L D L^T, or L D L^H. Reads the lower triangle, and leaves zeros above.
void factor_ldl(const View& a, const View& pivots, const View& info, bool hermitian);
void solve_ldl(const View& factors, const View& pivots, const View& b, bool hermitian);

void factor_qr(const View& a, const View& tau);
// Applies each of a QR factorization's reflectors to `c`: forward is Q^H @ c, and backward Q @ c.
void reflect(const View& reflectors, const View& tau, const View& c, Direction direction);

// From the lower triangle of a Hermitian matrix, in ascending order. A matrix that is not finite
// gives NaN.
void decompose_symmetric(const View& a, const View& values, const std::optional<View>& vectors);

// Of any finite square matrix, as complex numbers. In a real one's conjugate pairs, the one with
// the positive imaginary part comes first. Waits for the device.
void decompose_general(const View& a, const View& values, const std::optional<View>& vectors);

// a = left @ diag(values) @ right^T, with no conjugation. Each has a column for every singular
// value, or is square.
struct SingularVectors {
  View left;
  View right;
};

// In descending order. A matrix that is not finite gives NaN; `info` tells if it held one.
void decompose_singular(const View& a, const View& values,
                        const std::optional<SingularVectors>& vectors, const View& info);

// A matrix that is not finite gives NaN. Waits for the device once.
void exponential(const View& out, const View& a);

}  // namespace ocl::kernels::linalg
