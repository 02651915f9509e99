#pragma once

#include <functional>

#include "launch/replay.h"
#include "torch/tensors.h"

namespace ocl::aten {

// A replay of a function from tensors to tensors. It reads its inputs where they are, and each run
// has new results, so a caller cannot tell it from the function.
class Recording {
 public:
  using Tensors = std::vector<Tensor>;

  // Calls `function`. Nothing if what it did cannot be repeated, which includes drawing random
  // numbers. All the inputs are on `device`.
  static std::optional<Recording> make(int device, const Tensors& inputs,
                                       const std::function<Tensors()>& function);

  // What a run allocates, all of it at its start.
  int64_t bytes() const;
  // Whether these have the layouts, alignments and overlaps that were recorded, and PyTorch's
  // settings are the same.
  bool fits(const Tensors& inputs) const;
  // Nothing, and no launch, if there is no room for it.
  std::optional<Tensors> run(const Tensors& inputs) const;

 private:
  struct Layout {
    explicit Layout(const Tensor& tensor);
    bool is_of(const Tensor& tensor) const;

    Dims sizes;
    Dims strides;
    at::TensorOptions options;
  };
  struct Input {
    Layout layout;
    uint64_t misalignment;
    size_t first_alias;  // the first input in the same storage
    uint64_t distance;   // from that one
  };
  struct Result {
    Layout layout;
    launch::Place place;
    std::optional<size_t> input;  // that it is
    Tensor constant;              // if it has no region
  };

  // Those that choose between kernels.
  using Settings = std::array<bool, 4>;
  static Settings current_settings();

  Settings settings_ = current_settings();
  int device_ = 0;
  int stream_ = 0;
  launch::Replay replay_;
  std::vector<Input> inputs_;
  std::vector<Result> results_;
};

}  // namespace ocl::aten
