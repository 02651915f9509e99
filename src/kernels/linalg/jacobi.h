#pragma once

#include "kernels/linalg/blocks.h"

namespace ocl::kernels::linalg {

// A matrix's largest element is first brought to this power of two. Sums of squares then fit in
// float32, and as many small elements as possible keep theirs.
constexpr int kWorkingExponent = 40;

enum class Spectrum : uint8_t { Eigenvalues, SingularValues };

// Jacobi's method. For singular values, it rotates the columns of a square `stack` until they are
// orthogonal. For eigenvalues, the matrix stands above the identity, which becomes the vectors.
// Waits for the device once in each sweep.
void rotate_until_settled(Spectrum spectrum, const View& stack);

// Copies the columns of `stack` to `ordered`, as far as it has rows, in the order of their values:
// rising eigenvalues, or falling norms of the first `height` rows.
void order_columns(Spectrum spectrum, const View& stack, int64_t height, const View& ordered,
                   const View& values);

}  // namespace ocl::kernels::linalg
