#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

// out[..., i, j] is the p-norm of a[..., i, :] - b[..., j, :]. The batches broadcast.
void distances(const View& out, const View& a, const View& b, double p);
// For `a`, with the batches of `gradient`. `distance` is what the forward pass gave.
void distances_gradient(const View& out, const View& gradient, const View& distance, const View& a,
                        const View& b, double p);

// The same among the rows of one matrix, for each pair i < j, in that order.
void pair_distances(const View& out, const View& points, double p);
void pair_distances_gradient(const View& out, const View& gradient, const View& distance,
                             const View& points, double p);

}  // namespace ocl::kernels
