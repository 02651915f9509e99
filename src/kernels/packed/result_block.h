#pragma once

#include "kernels/packed/run.h"

namespace ocl::kernels {

constexpr int kActivationLoadBytes = 16;

// The results of a matrix-vector product that are computed together. A few rows of `x` share each
// decoded run, and a few rows of weights each run of `x`.
class ResultBlock {
 public:
  // Some rows of `x`, each of which is to be multiplied by `gains`.
  struct Activations {
    Value memory;
    Values starts;
    std::optional<Value> gains;
  };

  ResultBlock(Activations x, const PackedWeights::Staged& weights, const Values& weight_starts)
      : x_(std::move(x)), weights_(weights), weight_starts_(weight_starts) {}

  // A run of the depth in each row of `x`.
  Values activations(Value k, PackedRun::Known known) const;
  // The sums, (row, column), with that run. They are scalars or whole runs.
  Values add_run(Values sums, const Values& x, Value k, PackedRun::Known known,
                 std::optional<Value> scalings = std::nullopt) const;
  // The same with a block. One of 256 weights first has its scales decoded into `scalings`.
  Values add_block(const Values& sums, Value k, Value scalings) const;

  static constexpr int kScalingsPerColumn = 32;

 private:
  Scaling stored_scaling(Value scalings, size_t column, Value k, PackedRun::Known known) const;

  Activations x_;
  const PackedWeights::Staged& weights_;
  Values weight_starts_;
};

// A run as float32, in aligned loads.
Value load_activations(Value memory, Value first);
// sum + a . b, where `sum` is a scalar or has a lane for each product.
Value add_products(Value a, Value b, Value sum);

}  // namespace ocl::kernels
