#pragma once

#include "kernels/loops/rows.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {

// The GPU schedule for many short rows. Each member of a row's team loads its few units at once and
// holds them in registers, so all its loads are in flight together and memory is read once. There
// are no loops, so what one pass has computed the next need not compute again.
struct HeldRows {
  int members;
  int slots;         // units for each member
  int filled_slots;  // those that are known to exist for every member
  int subgroup_width;

  // Nothing if the rows are too few or too long.
  static std::optional<HeldRows> choose(const ir::Target& target, const Operands& operands,
                                        const Walk& rows, const Walk& elements);

  void run(const char* name, const Operands& operands, const Walk& rows, const Walk& elements,
           const launch::Closure<Row&>& program) const;
};

}  // namespace ocl::kernels
