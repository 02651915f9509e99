#pragma once

#include <optional>

#include "kernels/view.h"

namespace ocl::kernels {

// In PyTorch's order.
enum class BagMode : uint8_t { Sum, Mean, Max };

// A bag has the indices from its offset to the next, or to the end, except for `ignored`.
struct Bags {
  View indices;
  View offsets;
  std::optional<View> scales;  // one for each index
  int64_t ignored;
};

// Reduces the rows of `table` that each bag names. `winners` are the rows of the maxima.
void embedding_bag(const Bags& bags, BagMode mode, const View& out, const View& sizes,
                   const std::optional<View>& winners, const View& table);

}  // namespace ocl::kernels
