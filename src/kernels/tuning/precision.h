#pragma once

namespace ocl::kernels {

// The ways in which the user lets a product trade precision for speed.
struct Precision {
  bool allows_tf32 = false;       // for float32 factors
  bool allows_half_sums = false;  // for float16 factors
  bool allows_narrowing = true;   // of a computed factor to the other's 16-bit type
};

}  // namespace ocl::kernels
