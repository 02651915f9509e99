#pragma once

#include "kernels/contraction/matrix.h"
#include "kernels/contraction/tiling.h"

namespace ocl::kernels {

// activation(alpha * sum + beta * addend). The two factors have the type that the sum is taken in.
struct Epilogue {
  struct Staged {
    Value alpha;
    Value beta;
    Value (*activation)(Value);
    Formula::Traced finish;

    Value apply(Value sum, const std::optional<Value>& addend) const {
      const Value linear =
          addend ? mul_add(alpha, sum, beta * cast_like(*addend, sum)) : alpha * sum;
      return activation == nullptr ? linear : activation(linear);
    }
  };

  Number alpha;
  Number beta;
  Value (*activation)(Value) = nullptr;
  const Formula* finish = nullptr;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(alpha), arguments(beta), arguments(activation),
            kernels::stage(finish, arguments)};
  }
};

// Launches the tile's kernel with callbacks for these matrices. The result's second operand is the
// addend, and those of the epilogue's formula follow. Split s writes its sums `s * split_stride`
// elements further on.
struct TiledProduct {
  Matrix a;
  Matrix b;
  Matrix result;
  Epilogue epilogue;
  Tiling tiling;
  Factors factors;
  int64_t split_stride = 0;
};

void run_tiled(const char* name, launch::Launcher& launcher, TiledProduct product);

}  // namespace ocl::kernels
