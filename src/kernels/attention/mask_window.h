#pragma once

#include <optional>

#include "kernels/view.h"

namespace ocl::kernels {

// How far from a query's own position a mask lets it see: the most keys ahead, and the most behind.
// Kernels skip the rest, so a causal or windowed mask costs what it shows. The two numbers stay
// on the device. There are none where finding them would not pay.
class MaskWindow {
 public:
  // (batch, head, query, key)
  explicit MaskWindow(const std::optional<View>& bias);

  std::optional<View> view() const;

 private:
  std::optional<Scratch> memory_;
};

}  // namespace ocl::kernels
