#pragma once

#include <array>

#include "ir/expressions.h"

// Random numbers are counter-based: each is a function of the seed and of its own position. So
// work-items share no state, and the result does not depend on the schedule.
namespace ocl::kernels {

// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): four random words as a function of a
// counter and a key, all u32.
std::array<ir::Value, 4> philox(std::array<ir::Value, 4> counter, std::array<ir::Value, 2> key);

}  // namespace ocl::kernels
