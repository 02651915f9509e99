#pragma once

#include "kernels/loops/access.h"
#include "kernels/loops/formula.h"

namespace ocl::kernels {

// Whether all `coordinates` are inside their extents.
Value is_inside(const Values& coordinates, const Values& extents);

// The dimensions behind each index of a Matrix, innermost first.
struct MatrixDims {
  const Dims& shape;
  const Dims& batch;
  const Dims& outer;
  const Dims& inner;
};

// One side of a contraction as a batch of matrices, indexed (batch, outer, inner): for a factor
// that is (batch, row or column, depth), and for the result (batch, row, column). The handwritten
// kernels move `lanes` elements at a time, along whichever index keeps them together in memory.
class Matrix {
 public:
  struct Staged {
    struct Place;

    StagedOperands operands;
    StagedAxis batch;
    StagedAxis outer;
    StagedAxis inner;
    Values extents;
    Value buffer_extent;
    Value run_axis_count;
    bool runs_along_inner;
    int lanes;
    bool is_aligned;
    Value (*decode)(const Place&);
    Formula::Traced formula;

    // Whether its runs can go to local memory without passing through registers.
    bool is_copied() const {
      return decode == nullptr && !formula && lanes * byte_size(operands[0].dtype) >= 4;
    }
    bool is_stored_as(DType dtype) const {
      return decode == nullptr && !formula && operands[0].dtype == dtype;
    }
    // Whether its elements are just what memory has.
    bool is_plain() const { return decode == nullptr && !formula && extents.empty(); }

    Place at(Value batch_index, Value outer_index, Value inner_index) const;
    // The same in two steps, for aligned runs.
    Values outer_offsets(Value batch_index, Value outer_index) const;
    Place aligned_at(const Values& outer_part, Value inner_index) const;
  };

  using Decoder = decltype(Staged::decode);

  // The first operand is the data. With `extents`, the rest are its coordinates; with a
  // `formula`, they are its operands.
  Matrix(const Operands& operands, const Dims& extents, const MatrixDims& dims,
         Decoder decode = nullptr, const Formula* formula = nullptr);

  const Axis& batch() const { return batch_; }
  const Axis& outer() const { return outer_; }
  const Axis& inner() const { return inner_; }
  DType dtype() const { return operands_[0].buffer.dtype; }
  int lanes() const { return lanes_; }
  bool is_closer_along_inner() const { return inner_.locality(0) > outer_.locality(0); }

  // A CPU takes `lanes` elements wherever they lie. A GPU takes them if they are an aligned vector,
  // or else a shorter one down to `fewest`, and otherwise one.
  void plan_runs(const ir::Target& target, bool along_inner, int lanes, int fewest);
  bool has_aligned_runs(bool along_inner, int lanes) const;

  Staged stage(launch::Arguments& arguments) const;

 private:
  const Axis& run_axis() const { return runs_along_inner_ ? inner_ : outer_; }

  const Operands& operands_;
  const Dims& extents_;
  Axis batch_;
  Axis outer_;
  Axis inner_;
  Decoder decode_;
  const Formula* formula_;
  bool runs_along_inner_ = false;
  int lanes_ = 1;
  bool is_aligned_ = true;
};

// A run of lanes. On a CPU, lanes past the matrix's edge repeat the last element.
struct Matrix::Staged::Place {
  const Staged& matrix;
  Values firsts;   // each operand's offset in the first lane
  Values offsets;  // in every lane
  Values steps;    // the part of `offsets` that the run's own axis gives
  Value is_whole;

  Value is_data() const;  // and not padding
  // Of the data, decoded, or with zeros where it is padded.
  Value read_padded() const;
  // Where the data's run starts, or -1 if it is padding.
  Value locate_padded() const;
  Value read(size_t operand) const;
  void write(size_t operand, Value value) const;
  // Of a formula whose operands are those from `first` on.
  Value evaluate(const Formula::Traced& formula, size_t first, Value shared = {}) const;

 private:
  Value is_consecutive(size_t operand) const;
  Value read_run(size_t operand) const;
  Value read_offsets(size_t operand) const;
};

}  // namespace ocl::kernels
