#pragma once

#include <torch/csrc/distributed/c10d/Work.hpp>

#include "torch/tensors.h"

namespace ocl::aten {

// The memory that a collective reads and writes. It keeps no tensor alive.
class Footprint {
 public:
  Footprint(c10d::OpType type, at::TensorList inputs, at::TensorList outputs);

  // Whether this one may only begin once `earlier` has delivered its results.
  bool follows(const Footprint& earlier) const;

 private:
  struct Range {
    runtime::Address begin;  // those of the host and of each device lie apart
    runtime::Address end;
    bool has_gaps;
    bool is_written;
  };

  void add(at::TensorList tensors, bool is_written);

  c10d::OpType type_;
  std::vector<Range> ranges_;
};

}  // namespace ocl::aten
