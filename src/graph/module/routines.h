#pragma once

#include <functional>
#include <string_view>

#include "kernels/view.h"

// What a dispatch can be besides a fused kernel. docs/module-format.md lists their arguments.
namespace ocl::graph {

class RoutineCall {
 public:
  // Each buffer has one dimension, and the first is the result.
  RoutineCall(std::span<const kernels::View> buffers, std::span<const int64_t> sizes,
              std::string_view setting)
      : buffers_(buffers), sizes_(sizes), setting_(setting) {}

  // These take the next arguments, and throw if there are none.
  int64_t size() { return sizes(1)[0]; }
  Dims sizes(size_t count);
  double real();
  kernels::View buffer();
  kernels::View buffer(const Dims& shape);

  size_t sizes_left() const { return sizes_.size(); }
  size_t buffers_left() const { return buffers_.size(); }
  std::string_view setting() const { return setting_; }

 private:
  std::span<const kernels::View> buffers_;
  std::span<const int64_t> sizes_;
  std::string_view setting_;
};

// It is called only if its result has elements.
using Routine = std::function<void(RoutineCall&)>;

// Throws if there is none.
const Routine& find_routine(std::string_view name);

// packed_routines.cpp
void run_packed_matmul(RoutineCall& call);
void run_packed_layers(RoutineCall& call);
void run_packed_experts(RoutineCall& call);
void run_unpack(RoutineCall& call);

}  // namespace ocl::graph
