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

// Whether add_rows is faster than a scatter: on a CPU, atomics cost far more than the additions.
bool prefers_add_rows(const View& table);
// table[indices[i]] += rows[i], in order. All three are contiguous.
void add_rows(const View& table, const View& indices, const View& rows);

}  // namespace ocl::kernels
