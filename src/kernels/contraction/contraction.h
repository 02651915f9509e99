#pragma once

#include <optional>

#include "kernels/contraction/matrix.h"
#include "kernels/contraction/tiling.h"

// GEMM, generalised: each dimension of a loop nest is a batch, a row, a column or the depth, with
// any strides. So matrix products and convolutions (as implicit GEMM) share one set of tiles, and
// no operand is copied first. A product with few results and a long depth uses split-K.
namespace ocl::kernels {

// A tensor that reads as zero wherever one of its coordinates is outside [0, extent). That is how
// a convolution sees its padded input.
struct Factor {
  Operand data;
  OperandList coordinates = {};
  Dims extents = {};
  // Computes the second factor's elements, such as quantized weights, in place of loading them. It
  // finds its other operands among `coordinates`. Not with `extents`, TF32 or an empty depth.
  Matrix::Decoder decode = nullptr;
  // The same for generated code, whose shared value is the element. `data` only guides the layout.
  const Formula* formula = nullptr;

  bool is_computed() const { return decode != nullptr || formula != nullptr; }
};

// out = alpha * (the sum over `depth` of a * b) + beta * addend, over a loop nest that all operands
// broadcast to. `a` does not vary with `columns`, nor `b` with `rows`; other dimensions are
// batches. Every matrix product and convolution is one of these, in any layout and without a copy.
struct Contraction {
  View out;
  Factor a;
  Factor b;
  DimSet rows;
  DimSet columns;
  DimSet depth;
  Number alpha = 1;
  Operand addend = {};  // may be `out`
  Number beta = 1;
  Value (*activation)(Value) = nullptr;  // applied last
  Precision precision = {};
  // Takes each result as its shared value. `out` is then not written, and only guides the layout.
  const Formula* finish = nullptr;
  int elements_per_item = 0;  // in a matrix-vector product, in place of the tuned number
};

// With no more rows or columns than this, a product is bound by memory and a tile is mostly empty.
constexpr int64_t kSkinny = 4;

// Picks a tiling unless it is given one.
void contract(const char* name, const Contraction& contraction,
              const std::optional<Tiling>& tiling = std::nullopt);

}  // namespace ocl::kernels
