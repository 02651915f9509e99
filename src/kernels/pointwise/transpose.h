#pragma once

#include "kernels/loops/access.h"

namespace ocl::kernels {

// As run_map, in tiles, if what is written and something that is read are contiguous along
// different dimensions, so that both move in whole cache lines. False if that does not pay.
// `body` may run twice at a point, and no operand is out of bounds at any point.
bool map_in_tiles(const char* name, const Operands& operands, const launch::Closure<>& body);

// The two are of one type.
bool copy_in_tiles(const Operand& to, const Operand& from);

}  // namespace ocl::kernels
