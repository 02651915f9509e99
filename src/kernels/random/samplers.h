#pragma once

#include "kernels/random/random.h"

// Distributions whose parameters differ by element, and that are sampled by loops. The parameters
// have the output's type. One that is out of range is reported to the host.
namespace ocl::kernels {

// Of scale 1, and never 0.
void gamma(const View& out, RandomStream stream, const View& shape);
// The logarithm of such a sample, which does not underflow for small shapes.
void log_of_gamma(const View& out, RandomStream stream, const View& shape);
void poisson(const View& out, RandomStream stream, const View& rate);
void binomial(const View& out, RandomStream stream, const View& trials, const View& probability);

// The least positive normal number of a type of floats.
double least_normal(DType dtype);

}  // namespace ocl::kernels
