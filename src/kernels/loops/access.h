#pragma once

#include <optional>

#include "ir/statements.h"
#include "kernels/loops/axis.h"

namespace ocl::kernels {

// Where a schedule stands in its loop nest while it traces a body.
struct Position {
  const StagedOperands* operands;
  Values offsets;  // of each operand, in the first lane
  int lanes = 1;
  const StagedAxis* along = nullptr;  // whose innermost dimension the lanes run in
  bool aligned = false;
  std::optional<Value> may_store = {};  // absent: always

  // Makes this the position that every Access uses during `body`.
  template <class Body>
  auto visit(const Body& body) const {
    const Scope scope(this);
    return body();
  }
  static const Position& current();

 private:
  struct Scope {
    explicit Scope(const Position* position);
    ~Scope();
    const Position* outer;
  };
};

// A body's handle on an operand, at the schedule's current position. A value that is the same in
// every lane comes back as a scalar. A body that takes a Value in its place gets it loaded.
struct Access {
  int index;

  Operand::Kind kind() const;
  DType dtype() const;
  // Narrow floats are widened.
  Value load() const { return widen(load_exact()); }
  Value load_exact() const;
  // Zero where `mask` is false; there the position may be outside the buffer.
  Value load_or_zero(Value mask) const;
  // Converts to the operand's type.
  void store(Value value) const;

  operator Value() const { return load(); }  // NOLINT(google-explicit-constructor)
};

// Consecutive operands.
struct Accesses {
  int first;
  int count;

  Access operator[](int i) const { return {first + i}; }
  Values load() const;
};

using OperandList = SmallVector<Operand, 4>;

// Adds the operands among a body's arguments to `operands`, leaving handles in their place.
inline launch::Constant<Access> enlist(Operands& operands, const Operand& operand) {
  return {{operands.add(operand)}};
}
launch::Constant<Accesses> enlist(Operands& operands, const OperandList& list);
template <class T>
const T& enlist(Operands& /*operands*/, const T& other) {
  return other;
}

// Calls `schedule` with the operands among `values`, and with `body` bound to all of them.
template <class Schedule, class Body, class... Args>
void with_operands(const Schedule& schedule, Body body, const Args&... values) {
  Operands operands;
  const std::tuple<decltype(enlist(operands, values))...> enlisted{enlist(operands, values)...};
  std::apply([&](const auto&... all) { schedule(operands, launch::with(body, all...)); }, enlisted);
}

}  // namespace ocl::kernels
