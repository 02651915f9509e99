#pragma once

#include "kernels/attention/attention.h"
#include "kernels/attention/schedule.h"

namespace ocl::kernels {

// A block mask at the size of a pass's tiles, so that a group finds its next step with one load.
// The table is (batch, key head, own tile, step), with the steps from last to first. An entry is
// twice the first step from there on that shows anything, plus 1 if it also hides anything.
class VisibleSteps {
 public:
  VisibleSteps(Pass pass, const Attention& attention, const AttentionTile& tile);

  // None without a block mask.
  const std::optional<View>& view() const { return view_; }
  // Whether a tile may lie in blocks of different states.
  bool straddles() const { return straddles_; }

 private:
  std::optional<Scratch> memory_;
  std::optional<View> view_;
  bool straddles_ = false;
};

}  // namespace ocl::kernels
