#pragma once

#include <bit>
#include <functional>

#include "kernels/tuning/matvec_tile.h"
#include "kernels/view.h"

// Quantized products with so few rows that the time goes to reading and decoding the weights.
namespace ocl::kernels {

// Weights are read in aligned pieces of this size, which divides each of their rows.
constexpr int kQuantizedLoadBytes = 16;
constexpr int kInt4Centre = 8;

// The views are those of product.h. `scales` is contiguous and aligned.
struct QuantizedProduct {
  struct Staged {
    int bits;
    int item_rows;
    Value out;
    Value weights;
    Value scales;
    Value rows;
    Value columns;
    Value depth;
    Value weight_stride;   // in bytes
    Value log_group_size;  // of int4 weights
    ir::Divisor row_blocks;
  };

  int bits;
  const View& out;
  const View& x;
  const View& weights;
  const View& scales;

  int64_t rows() const { return out.sizes[0]; }
  int64_t columns() const { return out.sizes[1]; }
  int64_t depth() const { return x.sizes[1]; }
  // Weights that share a scale.
  int64_t group_size() const { return bits == 4 ? depth() / scales.sizes[0] : depth(); }
  // Rows that share each decoded weight. Further rows find the weights in the cache.
  int item_rows() const { return rows() > 2 ? 4 : static_cast<int>(rows()); }
  int64_t row_blocks() const { return ceil_div(rows(), item_rows()); }

  Staged stage(launch::Arguments& arguments) const {
    if (out.target().is_cpu()) arguments.use_wide_indices();
    return {arguments(launch::Constant{bits}),
            arguments(launch::Constant{item_rows()}),
            arguments(out.buffer()),
            arguments(weights.buffer()),
            arguments(scales.buffer()),
            arguments(rows()),
            arguments(columns()),
            arguments(depth()),
            arguments(weights.strides[0]),
            arguments(int64_t{std::countr_zero<uint64_t>(group_size())}),
            arguments(launch::Divisor{row_blocks()})};
  }
};

// The int4 kernels apply biases and zero points to whole sums, where an infinite activation meets
// its own negative. So a result that is not finite is stored again, summed weight by weight.
void redo_unless_finite(const QuantizedProduct::Staged& it, Value row, Value column, Value result,
                        const std::function<Value(Value k)>& activation);

void multiply_few_rows_on_cpu(const QuantizedProduct& product);
// For the rest, `x` is contiguous and aligned.
void multiply_few_rows_on_gpu(const QuantizedProduct& product, MatvecTile tile);
bool suits_tensor_cores(const QuantizedProduct& product);
void multiply_few_rows_on_tensor_cores(const QuantizedProduct& product);

}  // namespace ocl::kernels
