#include "graph/kernel_form.h"

#include <algorithm>

namespace ocl::graph {

KernelForm::KernelForm(const Shape& shape, Expr body) {
  if (body->reduces) reductions = find(body, [](Expr it) { return it->is_reduction(); });
  for (const Expr it : reductions) {
    if (it->op != Op::Reduce) contraction = it;
  }
  size_t length = shape.size();
  while (length > 0 && known(shape[length - 1]) == 1) --length;
  if (contraction != nullptr || reductions.empty() || length == 0) return;
  const auto runs_along = [&](Expr it) {
    return !it->uses(length - 1) && it->operands[0] == shape[length - 1];
  };
  if (std::ranges::all_of(reductions, runs_along)) row_axis = length - 1;
}

}  // namespace ocl::graph
