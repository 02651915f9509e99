#pragma once

#include "kernels/contraction/matrix.h"
#include "kernels/contraction/tiling.h"

namespace ocl::kernels {

// alpha * sum + beta * addend. The two factors have the type that the sum is taken in.
struct Epilogue {
  struct Staged {
    Value alpha;
    Value beta;

    Value apply(Value sum, const std::optional<Value>& addend) const {
      return addend ? mul_add(alpha, sum, beta * cast_like(*addend, sum)) : alpha * sum;
    }
  };

  Number alpha;
  Number beta;

  Staged stage(launch::Arguments& arguments) const { return {arguments(alpha), arguments(beta)}; }
};

// Launches the tile's kernel with plugs for these matrices. The result's second operand is the
// addend. Split s writes its sums `s * split_stride` elements further on.
struct TiledProduct {
  Matrix a;
  Matrix b;
  Matrix result;
  Epilogue epilogue;
  Tiling tiling;
  int64_t split_stride = 0;
};

void run_tiled(const char* name, launch::Launcher& launcher, TiledProduct product);

}  // namespace ocl::kernels
