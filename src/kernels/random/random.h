#pragma once

#include "kernels/loops/operand.h"

// Element i of an output depends only on the stream and on i, so a seed gives the same bits on
// every device and under every schedule. Outputs, and tensors beside them, are contiguous and 1-D.
namespace ocl::kernels {

// Each (seed, offset) is an independent stream, long enough for any tensor.
struct RandomStream {
  uint64_t seed;
  uint64_t offset;
};

// In [low, high), also after rounding to a narrow type.
void uniform(const View& out, RandomStream stream, double low, double high);
void normal(const View& out, RandomStream stream, double mean, double deviation);
void log_normal(const View& out, RandomStream stream, double mean, double deviation);
void cauchy(const View& out, RandomStream stream, double median, double scale);
// The number of trials up to the first success.
void geometric(const View& out, RandomStream stream, double probability);
// Never 0.
void exponential(const View& out, RandomStream stream, double rate);
// `probability` is a float scalar or tensor.
void bernoulli(const View& out, RandomStream stream, const Operand& probability);
// From `low` to low + count - 1. A count of 0 means 2^64.
void random_integers(const View& out, RandomStream stream, int64_t low, uint64_t count);
void dropout(const View& out, const View& kept, const View& in, RandomStream stream,
             double keep_probability);

}  // namespace ocl::kernels
