#pragma once

#include "kernels/fused/binding.h"

namespace ocl::kernels::fused {

// A program without loops or effects, as functions that another kernel calls. That kernel gives the
// arguments that are not indices. The program's last lines are casts of the functions' results.
class Callback {
 public:
  struct Staged {
    Binding::Staged binding;
    Sources sources;
    NodeId first_result;

    Value operator()(size_t result, const Values& given) const;
  };

  // These are the program's buffers and its index arguments, each in their order.
  Callback(const Program& program, size_t given, size_t results,
           std::vector<launch::Buffer> buffers, const Dims& indices);

  const Node& result(size_t which) const;
  Staged stage(launch::Arguments& arguments) const;

 private:
  const Program& program_;
  size_t given_;
  NodeId first_result_;
  std::vector<launch::Buffer> buffers_;
  Dims indices_;
};

}  // namespace ocl::kernels::fused
