#pragma once

#include "ir/function.h"
#include "ir/target.h"

namespace ocl::passes {

// OpenCL lets a float32 quotient or square root be off by three units in its last place, and GPUs
// under Mesa use that freedom: 41 / 41 is 0.99999994, which a cast turns into 0. Where the driver
// offers no correct rounding, this pass finds the remainder in integers, and corrects the result.
// That needs no fma, which those drivers emulate slowly.
//
// A power of two on either side is left to the driver, which keeps 1 / x quick. So are subnormal
// numbers.
ir::Function round_quotients(const ir::Function& function, const ir::Target& target);

}  // namespace ocl::passes
