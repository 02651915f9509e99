#include "kernels/loops/walk.h"

#include <bit>

#include "kernels/loops/prefetch_distances.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kGpuGroupSize = 256;
constexpr int kGpuAccessBytes = 16;
// Long enough to hide the cost of finding a unit, short enough for a float32 sum to stay accurate.
constexpr int64_t kCpuVectorsPerUnit = 256;

int widest_element(const Operands& operands, const Axis& axis) {
  int bytes = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].is_memory() && axis.stride(i) != 0) {
      bytes = std::max(bytes, byte_size(operands[i].buffer.dtype));
    }
  }
  return bytes;
}

void prefetch_next_page(const StagedAxis& axis, const Position& start, Value step) {
  for (size_t i = 0; i < start.offsets.size(); ++i) {
    const StagedOperand& operand = (*start.operands)[i];
    const bool has_memory =
        operand.kind == Operand::Kind::Read || operand.kind == Operand::Kind::Write;
    if (has_memory && axis.stride(i).kind == StagedStride::Kind::One) {
      prefetch(operand.value, start.offsets[i] + step, kPageAhead);
    }
  }
}

}  // namespace

int group_size_for(const Target& target) {
  if (target.is_cpu()) return 1;
  return std::min(kGpuGroupSize, static_cast<int>(std::bit_floor<unsigned>(target.max_group_size)));
}

Walk Walk::vectorized(const Target& target, const Operands& operands, const Axis& axis,
                      std::initializer_list<const Axis*> others) {
  if (target.is_cpu()) {
    const auto lanes = static_cast<uint8_t>(target.vector_lanes);
    return {axis, {lanes, false, true, true}, lanes * kCpuVectorsPerUnit};
  }
  const bool is_narrow = widest_element(operands, axis) <= kGpuAccessBytes / 8;
  const int lanes = is_narrow ? 8 : target.vector_lanes;
  if (!has_aligned_runs(operands, lanes, axis, others)) return elementwise(target, axis);
  Walk walk = exact(axis, lanes, true);
  walk.shape.has_tail = axis.inner_size() % lanes != 0;
  return walk;
}

Walk Walk::elementwise(const Target& target, const Axis& axis) {
  return target.is_cpu() ? Walk{axis, {1, false, true, false}, kCpuVectorsPerUnit}
                         : exact(axis, 1, false);
}

Walk Walk::exact(const Axis& axis, int lanes, bool aligned) {
  return {axis, {static_cast<uint8_t>(lanes), aligned, false, false}, lanes};
}

StagedWalk Walk::stage(launch::Arguments& arguments) const {
  return {arguments(axis), arguments(launch::Constant{shape}), arguments(unit_length),
          arguments(units()), arguments(launch::Divisor{units_per_segment()})};
}

StagedWalk::Unit StagedWalk::locate(const Position& base, Value unit) const {
  Position position = base;
  if (axis.rank() > 1) {
    const auto [segment, within] = divmod(unit, units_per_segment);
    position.offsets = axis.advance(position.offsets, segment, 1);
    unit = within;
  }
  const Value full = shape.is_run ? unit_length : index_constant(shape.lanes);
  position.offsets = axis.step(position.offsets, 0, unit * full);
  return {position, min(full, axis.sizes[0].value - unit * full)};
}

// Without lanes of its own, a walk keeps those that an outer one gave the position.
Position StagedWalk::with_lanes(Position position) const {
  if (shape.lanes > 1) {
    position.lanes = shape.lanes;
    position.along = &axis;
    position.aligned = shape.aligned;
  }
  return position;
}

Position StagedWalk::start(const Position& base, Value unit) const {
  return with_lanes(locate(base, unit).position);
}

Values StagedWalk::fold(const Position& base, Value unit, const Values& initial, const Step& step,
                        const Step& to_scalar) const {
  const Unit found = locate(base, unit);
  const auto step_at = [&](Position position, Value i, const Values& state) {
    position.offsets = axis.step(position.offsets, 0, i);
    return position.visit([&] { return step(state); });
  };
  const auto vector_step = [&](Value i, const Values& state) {
    if (shape.prefetches) prefetch_next_page(axis, found.position, i);
    return step_at(with_lanes(found.position), i, state);
  };
  const auto only_vector = [&] { return vector_step(index_constant(0), initial); };

  const Value whole = found.length & -static_cast<int>(shape.lanes);
  Values state;
  if (shape.is_run) {
    state = loop({0, whole, shape.lanes}, initial, vector_step);
  } else {
    state =
        shape.has_tail ? branch(whole > 0, only_vector, [&] { return initial; }) : only_vector();
  }
  state = to_scalar(state);
  if (!shape.has_tail) return state;
  return loop({whole, found.length, 1, /*unroll=*/1}, state,
              [&](Value i, const Values& so_far) { return step_at(found.position, i, so_far); });
}

void StagedWalk::for_each(const Position& base, Value unit,
                          const std::function<void()>& body) const {
  const Step step = [&](const Values& none) {
    body();
    return none;
  };
  fold(base, unit, {}, step, [](const Values& none) { return none; });
}

}  // namespace ocl::kernels
