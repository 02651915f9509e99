#pragma once

#include <optional>

#include "kernels/loops/axis.h"

// Layer, RMS, batch and group norm are one computation over different dimensions:
// out = (in - mean) * inverse_deviation * weight + bias. Every View broadcasts against the input.
namespace ocl::kernels {

using OptionalView = std::optional<View>;

struct Statistics {
  OptionalView mean;  // RMS norm has none, and measures from zero
  View inverse_deviation;
};

struct Affine {
  OptionalView weight;
  OptionalView bias;
};

struct RunningStatistics {
  OptionalView mean;
  OptionalView variance;
  double momentum = 0;
};

// Measures the statistics over `reduced`, applies them, and updates the running ones.
void normalize(const char* name, const View& out, const Statistics& measured, const View& in,
               DimSet reduced, const Affine& affine, double epsilon,
               const RunningStatistics& running = {});

void normalize_with(const View& out, const View& in, const View& mean, const View& variance,
                    const Affine& affine, double epsilon);

// The gradients to compute. Those of the weight and the bias are sums over `affine_reduced`.
struct NormalizationGradients {
  OptionalView in;
  Affine affine;
  DimSet affine_reduced;
};

void normalize_backward(const char* name, const NormalizationGradients& gradients,
                        const View& grad_out, const View& in, DimSet reduced,
                        const Statistics& statistics, const OptionalView& weight);

}  // namespace ocl::kernels
