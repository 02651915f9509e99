#pragma once

#include "kernels/loops/operand.h"

namespace ocl::kernels {

// Copies in tiles if the two operands, of one type, are contiguous along different dimensions, so
// that both are read or written in whole cache lines. False if that does not pay.
bool copy_in_tiles(const Operand& to, const Operand& from);

}  // namespace ocl::kernels
