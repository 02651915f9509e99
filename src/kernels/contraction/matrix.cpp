#include "kernels/contraction/matrix.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Values add(Values a, const Values& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
  return a;
}

const StagedAxis& run_axis_of(const Matrix::Staged& matrix) {
  return matrix.runs_along_inner ? matrix.inner : matrix.outer;
}

}  // namespace

Value is_inside(const Values& coordinates, const Values& extents) {
  Value inside = constant(DType::Bool, true);
  for (size_t i = 0; i < extents.size(); ++i) {
    // As an unsigned number, a negative coordinate is too large.
    const DType bits = unsigned_of_size(byte_size(extents[i].dtype()));
    inside = inside & (bitcast(coordinates[i], bits) < bitcast(extents[i], bits));
  }
  return inside;
}

Matrix::Matrix(const Operands& operands, const Dims& extents, const MatrixDims& dims,
               Decoder decode, const Formula* formula)
    : operands_(operands),
      extents_(extents),
      batch_(operands, dims.shape, dims.batch),
      outer_(operands, dims.shape, dims.outer),
      inner_(operands, dims.shape, dims.inner),
      decode_(decode),
      formula_(formula) {}

bool Matrix::has_aligned_runs(bool along_inner, int lanes) const {
  const Axis& along = along_inner ? inner_ : outer_;
  for (size_t i = 1; i <= extents_.size(); ++i) {
    if (along.stride(i) != 0) return false;  // a run would be partly padding
  }
  return along.stride(0) == 1 && along.inner_size() % lanes == 0 &&
         kernels::has_aligned_runs(operands_, lanes, along,
                                   {&batch_, along_inner ? &outer_ : &inner_});
}

void Matrix::plan_runs(const Target& target, bool along_inner, int lanes, int fewest) {
  runs_along_inner_ = along_inner;
  // Otherwise a formula would gather each operand that stays in place along a run.
  is_aligned_ = !target.is_cpu() || (formula_ != nullptr && has_aligned_runs(along_inner, lanes));
  while (is_aligned_ && lanes >= fewest && !has_aligned_runs(along_inner, lanes)) lanes /= 2;
  lanes_ = lanes >= fewest ? lanes : 1;
}

Matrix::Staged Matrix::stage(launch::Arguments& arguments) const {
  return {arguments(operands_),
          arguments(batch_),
          arguments(outer_),
          arguments(inner_),
          arguments(extents_),
          arguments(operands_[0].buffer.extent),
          arguments(run_axis().count()),
          arguments(runs_along_inner_),
          arguments(launch::Constant{lanes_}),
          arguments(is_aligned_),
          arguments(decode_),
          kernels::stage(formula_, arguments)};
}

Values Matrix::Staged::outer_offsets(Value batch_index, Value outer_index) const {
  return outer.advance(batch.advance(origin(operands), batch_index), outer_index);
}

// The two axes' parts are added last, so that the driver can hoist whichever stays the same.
Matrix::Staged::Place Matrix::Staged::aligned_at(const Values& outer_part,
                                                 Value inner_index) const {
  const Values zeros(operands.size(), index_constant(0));
  const Values firsts = add(outer_part, inner.advance(zeros, inner_index));
  return {*this, firsts, firsts, zeros, constant(DType::Bool, true)};
}

Matrix::Staged::Place Matrix::Staged::at(Value batch_index, Value outer_index,
                                         Value inner_index) const {
  if (is_aligned) return aligned_at(outer_offsets(batch_index, outer_index), inner_index);
  const Values zeros(operands.size(), index_constant(0));
  const Values base = batch.advance(origin(operands), batch_index);
  const Values outer_part = outer.advance(base, outer_index);
  const Values inner_part = inner.advance(zeros, inner_index);
  const Values firsts = add(outer_part, inner_part);
  const Value first = runs_along_inner ? inner_index : outer_index;
  const Values steps =
      run_axis_of(*this).advance(zeros, min(ramp(first, lanes), run_axis_count - 1));
  return {*this, firsts, add(runs_along_inner ? outer_part : add(base, inner_part), steps), steps,
          first + lanes <= run_axis_count};
}

Value Matrix::Staged::Place::is_consecutive(size_t operand) const {
  const StagedAxis& axis = run_axis_of(matrix);
  if (axis.stride(operand).kind != StagedStride::Kind::One) return constant(DType::Bool, false);
  if (matrix.is_aligned || axis.rank() == 1) return is_whole;
  return all_lanes(eq(steps[operand], ramp(lane(steps[operand], 0), matrix.lanes)));
}

Value Matrix::Staged::Place::read_run(size_t operand) const {
  return load_run(matrix.operands[operand].value, firsts[operand], matrix.lanes, matrix.is_aligned);
}

Value Matrix::Staged::Place::read_offsets(size_t operand) const {
  if (!matrix.is_aligned) return offsets[operand];
  return run_axis_of(matrix).step(firsts, 0, ramp(index_constant(0), matrix.lanes))[operand];
}

Value Matrix::Staged::Place::read(size_t operand) const {
  if (matrix.operands[operand].kind == Operand::Kind::Offsets) return read_offsets(operand);
  const Value buffer = matrix.operands[operand].value;
  return branch(
      is_consecutive(operand), [&] { return Values{read_run(operand)}; },
      [&] { return Values{splat(load(buffer, offsets[operand]), matrix.lanes)}; })[0];
}

Value Matrix::Staged::Place::is_data() const {
  return is_inside(Values(offsets.begin() + 1, offsets.end()), matrix.extents);
}

Value Matrix::Staged::Place::locate_padded() const { return select(is_data(), firsts[0], -1); }

Value Matrix::Staged::Place::read_padded() const {
  if (matrix.decode != nullptr) return matrix.decode(*this);
  if (matrix.formula) return splat(evaluate(matrix.formula, 1), matrix.lanes);
  if (matrix.extents.empty()) return read(0);
  const Value buffer = matrix.operands[0].value;
  const Value inside = is_data();
  if (inside.lanes() == 1) {
    return branch(
        inside, [&] { return Values{read(0)}; },
        [&] { return Values{splat(constant(buffer.dtype(), 0), matrix.lanes)}; })[0];
  }
  // Padding lanes may read whatever lies there, as long as it is within the tensor.
  const Value is_in_buffer = (firsts[0] >= 0) & (firsts[0] + matrix.lanes <= matrix.buffer_extent);
  return branch(
      is_consecutive(0) & is_in_buffer, [&] { return Values{select(inside, read_run(0), 0)}; },
      [&] { return Values{load_or_zero(buffer, offsets[0], inside)}; })[0];
}

Value Matrix::Staged::Place::evaluate(const Formula::Traced& formula, size_t first,
                                      Value shared) const {
  return kernels::evaluate(
      formula, matrix.operands, first, shared, [&](size_t operand) { return read(operand); },
      [&](size_t operand, Value value) { write(operand, value); });
}

void Matrix::Staged::Place::write(size_t operand, Value value) const {
  const Value buffer = matrix.operands[operand].value;
  value = splat(cast_like(value, buffer), matrix.lanes);
  branch(
      is_consecutive(operand),
      [&] {
        store_run(buffer, firsts[operand], value, matrix.is_aligned);
        return Values{};
      },
      [&] {
        store(buffer, splat(offsets[operand], matrix.lanes), value);
        return Values{};
      });
}

}  // namespace ocl::kernels
