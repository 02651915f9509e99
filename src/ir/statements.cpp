#include "ir/statements.h"

#include <algorithm>

namespace ocl::ir {
namespace {

Builder& builder() { return Builder::active(); }

Value as_type(const Term& term, DType dtype) {
  return term.is_value() ? cast(term.value, dtype) : constant(dtype, term.number);
}

Block block_of(const std::function<Values()>& body) {
  return builder().block({}, [&](const Values&) { return body(); });
}

}  // namespace

Value local_id() { return builder().emit(Op::LocalId, {}, {builder().index_type()}); }
Value group_id() { return builder().emit(Op::GroupId, {}, {builder().index_type()}); }

Value allocate_local(DType dtype, int64_t count) {
  return builder().emit(Op::Allocate, {}, {dtype, 1, Space::Local}, count);
}

void barrier() { builder().emit({Op::Barrier}, {}); }

Value load(Value buffer, Value index) { return load_run(buffer, index, index.lanes()); }

void store(Value buffer, Value index, Value value) {
  store_run(buffer, index, splat(value, index.lanes()));
}

Value load_run(Value buffer, Value first, int lanes, bool aligned) {
  return builder().emit(Op::Load, {buffer, first}, {buffer.dtype(), lanes},
                        aligned && lanes > 1 ? kAligned : 0);
}

void store_run(Value buffer, Value first, Value value, bool aligned) {
  builder().emit({Op::Store, {buffer, first, value}, aligned && value.lanes() > 1 ? kAligned : 0},
                 {});
}

Value load_or_zero(Value buffer, Value index, Value mask) {
  if (mask.lanes() > 1) return select(mask, load(buffer, select(mask, index, 0)), 0);
  return branch(
      mask, [&] { return Values{load(buffer, index)}; },
      [&] { return Values{splat(constant(buffer.dtype(), 0), index.lanes())}; })[0];
}

void prefetch(Value buffer, Value index, int bytes) {
  builder().emit({Op::Prefetch, {buffer, index}, bytes}, {});
}

void atomic_add(Value buffer, Value index, Value value) {
  builder().emit({Op::AtomicAdd, {buffer, index, value}}, {});
}

Value atomic_swap_if(Value buffer, Value index, Value expected, Value desired) {
  return builder().emit(Op::AtomicSwapIf, {buffer, index, expected, desired}, {buffer.dtype()});
}

void report_if(Value condition, Problem problem, Term value, Term bound) {
  when(any_lane(condition), [&] {
    const Value values = as_type(value, DType::I64);
    Value culprit = lane(values, 0);
    for (int i = 1; i < values.lanes(); ++i) {
      culprit = select(lane(condition, i), lane(values, i), culprit);
    }
    builder().emit(
        {Op::Report, {culprit, as_type(bound, DType::I64)}, static_cast<int64_t>(problem)}, {});
  });
}

Values loop(const Range& range, const Values& initial, const LoopBody& body) {
  const DType dtype = range.end.is_value() ? range.end.value.dtype() : builder().index_type();
  Instruction instruction = {
      Op::For,
      {as_type(range.begin, dtype), as_type(range.end, dtype), as_type(range.step, dtype)},
      range.unroll};
  instruction.operands.append(initial.begin(), initial.end());
  Types arguments = types_of(initial);
  arguments.insert(arguments.begin(), {dtype});
  instruction.blocks.push_back(builder().block(arguments, [&](const Values& values) {
    return body(values[0], Values(values.begin() + 1, values.end()));
  }));
  return builder().emit(std::move(instruction), types_of(initial));
}

void loop(const Range& range, const std::function<void(Value index)>& body) {
  loop(range, {}, [&](Value index, const Values&) {
    body(index);
    return Values{};
  });
}

Values do_while(const Values& initial, const BlockBody& body) {
  const Types state = types_of(initial);
  return builder().emit({Op::DoWhile, initial, 0, {builder().block(state, body)}}, state);
}

Values branch(Value condition, const std::function<Values()>& if_true,
              const std::function<Values()>& if_false) {
  Instruction instruction = {Op::If, {condition}, 0, {block_of(if_true), block_of(if_false)}};
  const Types results = types_of(instruction.blocks[0].yields);
  return builder().emit(std::move(instruction), results);
}

void when(Value condition, const std::function<void()>& body) {
  branch(
      condition,
      [&] {
        body();
        return Values{};
      },
      [] { return Values{}; });
}

}  // namespace ocl::ir
