#pragma once

#include "ir/statements.h"

namespace ocl::kernels {

// Reports an index that is not below `count`, and gives 0 for it.
inline ir::Value checked_index(ir::Value index, ir::Value count) {
  const ir::Value is_valid = (index >= 0) & (index < cast_like(count, index));
  report_if(~is_valid, ir::Problem::IndexOutOfRange, index, count);
  return to_index(select(is_valid, index, 0));
}

}  // namespace ocl::kernels
