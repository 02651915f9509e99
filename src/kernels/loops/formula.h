#pragma once

#include "kernels/loops/access.h"

namespace ocl::kernels {

// Elementwise code for a schedule that does its own loading and storing, as a handwritten kernel
// does. `compute` gets a value for each operand, and then one more that it shares with the
// schedule. It replaces the values of the operands that are written. No operand is out of bounds at
// any point.
struct Formula {
  using Traced = std::function<void(Values&)>;

  std::span<const Operand> operands;
  launch::Closure<Values&> compute;
};

// Empty if there is no formula.
inline Formula::Traced stage(const Formula* formula, launch::Arguments& arguments) {
  return arguments(formula != nullptr) ? arguments(formula->compute) : Formula::Traced();
}

// Runs a formula whose operands are those from `first` on, and returns the shared value.
template <class Read, class Write>
Value evaluate(const Formula::Traced& compute, const StagedOperands& operands, size_t first,
               Value shared, const Read& read, const Write& write) {
  Values values;
  for (size_t i = first; i < operands.size(); ++i) {
    const Operand::Kind kind = operands[i].kind;
    values.push_back(kind == Operand::Kind::Read || kind == Operand::Kind::Offsets ? read(i)
                                                                                   : Value());
  }
  values.push_back(shared);
  compute(values);
  for (size_t i = first; i < operands.size(); ++i) {
    if (operands[i].kind == Operand::Kind::Write) write(i, values[i - first]);
  }
  return values.back();
}

// The same at the current Position.
inline Value evaluate_here(const Formula::Traced& compute, size_t first, Value shared) {
  return evaluate(
      compute, *Position::current().operands, first, shared,
      [](size_t operand) { return Access{static_cast<int>(operand)}.load_exact(); },
      [](size_t operand, Value value) { Access{static_cast<int>(operand)}.store(value); });
}

}  // namespace ocl::kernels
