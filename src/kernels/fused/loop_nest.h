#pragma once

#include "kernels/fused/program.h"
#include "kernels/loops/axis.h"

namespace ocl::kernels::fused {

// An index that is `first` plus the sum of coordinate * stride, over a nest.
struct Linear {
  int64_t first = 0;
  Dims strides = {};

  bool is_uniform() const {
    return std::ranges::all_of(strides, [](int64_t stride) { return stride == 0; });
  }
};

// A program's loops for given sizes, cut into as many dimensions as it takes to be rid of division
// and modulo. Position x of a loop of 6 with x / 3 and x % 3 becomes a nest of 2 by 3, whose
// indices are all linear, so that schedules can reorder, merge and vectorize it.
class LoopNest {
 public:
  struct Range {
    int64_t lowest;
    int64_t highest;
  };

  // `indices` has the value of each argument that is an index, at the argument's position.
  // `cuts`, if given, are the only dimensions that the outer loop is cut into, outermost first.
  LoopNest(const Program& program, const Dims& indices, const std::optional<Dims>& cuts = {});

  const Dims& shape() const { return shape_; }
  DimSet inner() const;
  bool has_rows() const;

  // Nothing if the kernel has to compute that index.
  const std::optional<Linear>& linear(NodeId id) const { return linear_[id]; }
  // Throws unless the index is the same everywhere.
  int64_t uniform(NodeId id) const;
  Range range(const Linear& index) const;
  // No value of the index is further from 0.
  int64_t magnitude(NodeId id) const;

 private:
  struct Dimension {
    NodeId loop;
    int64_t step;  // of the loop's position
  };

  // False if it cut a dimension, and has to start again.
  bool analyse();
  std::optional<Linear> linear_form(NodeId id) const;
  std::optional<Linear> divide(const Linear& dividend, int64_t divisor, bool for_remainder) const;
  bool cut_for(const Node& division);
  double bound(const Node& node) const;

  const Program& program_;
  const Dims& indices_;
  std::optional<Dims> cuts_;
  int64_t shortest_inner_cut_;
  Dims shape_;
  std::vector<Dimension> dimensions_;
  std::vector<std::optional<Linear>> linear_;
  std::vector<double> bounds_;
};

}  // namespace ocl::kernels::fused
