#include "kernels/loops/access.h"

#include <utility>

namespace ocl::kernels {
namespace {

using namespace ir;
using Kind = Operand::Kind;

thread_local const Position* current_position = nullptr;

StagedStride::Kind lane_stride(const Position& at, int operand) {
  return at.lanes == 1 ? StagedStride::Kind::Zero : at.along->stride(operand).kind;
}

Value lane_offsets(const Position& at, int operand) {
  const Value first = at.offsets[operand];
  switch (lane_stride(at, operand)) {
    case StagedStride::Kind::Zero: return first;
    case StagedStride::Kind::One: return ramp(first, at.lanes);
    default: return first + ramp(index_constant(0), at.lanes) * at.along->stride(operand).value;
  }
}

Value load_memory(const Position& at, int operand) {
  const Value buffer = (*at.operands)[operand].value;
  if (lane_stride(at, operand) == StagedStride::Kind::One) {
    return load_run(buffer, at.offsets[operand], at.lanes, at.aligned);
  }
  return load(buffer, lane_offsets(at, operand));
}

}  // namespace

Position::Scope::Scope(const Position* position)
    : outer(std::exchange(current_position, position)) {}

Position::Scope::~Scope() { current_position = outer; }

const Position& Position::current() {
  if (current_position == nullptr) fail("an operand was used outside a loop nest");
  return *current_position;
}

Kind Access::kind() const { return (*Position::current().operands)[index].kind; }
DType Access::dtype() const { return (*Position::current().operands)[index].dtype; }

Value Access::load_exact() const {
  const Position& at = Position::current();
  const StagedOperand& operand = (*at.operands)[index];
  switch (operand.kind) {
    case Kind::Scalar: return cast(operand.value, operand.dtype);
    case Kind::Offsets: return lane_offsets(at, index);
    case Kind::Absent: return constant(DType::F32, 0);
    default: break;
  }
  if (operand.kind == Kind::Read || !at.may_store) return load_memory(at, index);
  // Whoever may not store here would race with the one that does.
  const int lanes = lane_stride(at, index) == StagedStride::Kind::Zero ? 1 : at.lanes;
  return branch(
      *at.may_store, [&] { return Values{load_memory(at, index)}; },
      [&] { return Values{splat(constant(operand.dtype, 0), lanes)}; })[0];
}

Value Access::load_or_zero(Value mask) const {
  const Position& at = Position::current();
  const Value lanes = lane_offsets(at, index);
  if (mask.lanes() > 1) return widen(ir::load_or_zero((*at.operands)[index].value, lanes, mask));
  return branch(
      mask, [&] { return Values{load()}; },
      [&] { return Values{splat(constant(compute_type(dtype()), 0), lanes.lanes())}; })[0];
}

void Access::store(Value value) const {
  const Position& at = Position::current();
  const StagedOperand& operand = (*at.operands)[index];
  if (operand.kind == Kind::Absent) return;
  require(operand.kind == Kind::Write, "a kernel stores to an operand that is not written");
  const Value converted = splat(cast(value, operand.dtype), at.lanes);
  when(at.may_store.value_or(constant(DType::Bool, true)), [&] {
    if (lane_stride(at, index) == StagedStride::Kind::One) {
      store_run(operand.value, at.offsets[index], converted, at.aligned);
    } else {
      ir::store(operand.value, splat(lane_offsets(at, index), at.lanes), converted);
    }
  });
}

Values Accesses::load() const {
  Values values;
  for (int i = 0; i < count; ++i) values.push_back((*this)[i].load());
  return values;
}

launch::Constant<Accesses> enlist(Operands& operands, const OperandList& list) {
  const Accesses accesses = {static_cast<int>(operands.size()), static_cast<int>(list.size())};
  for (const Operand& operand : list) operands.add(operand);
  return {accesses};
}

}  // namespace ocl::kernels
