#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "torch/tensors.h"

namespace ocl::aten {

// The form in which Gloo gets a collective's tensors. It knows few types, adds in the tensor's own,
// and has no average.
class Wire {
 public:
  // For a collective that only moves its tensors. They go as bytes.
  Wire() = default;
  Wire(c10d::ReduceOp reduction, int ranks) : reduction_(std::move(reduction)), ranks_(ranks) {}

  // Raises an error if the reduction has no meaning for the type.
  void check(ScalarType type) const;
  // What Gloo is to compute.
  c10d::ReduceOp reduction() const;

  // Of a tensor's copy on the host.
  ScalarType type_for(ScalarType type) const;
  bool changes_inputs() const { return averages(); }
  // These change a copy in place.
  void before_sending(const Tensor& copy) const;
  void after_receiving(const Tensor& copy) const;
  // A contiguous copy's memory, in a type that Gloo takes. The first dimension stays.
  Tensor for_gloo(const Tensor& copy) const;

 private:
  bool is(c10d::ReduceOp::RedOpType kind) const { return reduction_ && reduction_->op_ == kind; }
  bool averages() const { return is(c10d::ReduceOp::AVG); }
  double headroom() const;

  std::optional<c10d::ReduceOp> reduction_;
  int ranks_ = 1;
};

}  // namespace ocl::aten
