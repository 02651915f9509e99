#pragma once

#include <bitset>

#include "kernels/loops/operand.h"

namespace ocl::kernels {

constexpr size_t kMaxRank = 64;
using DimSet = std::bitset<kMaxRank>;

// The dimensions in `chosen` that are longer than 1, from the smallest stride to the largest.
// Operands of kind `lead` decide first.
Dims memory_order(const Operands& operands, const Dims& shape, DimSet chosen, Operand::Kind lead);

struct StagedAxis;

// Some dimensions of a loop nest, counted through as one. Neighbours that every operand steps
// through evenly are merged, so that most shapes share a few kernels.
class Axis {
 public:
  Axis(const Operands& operands, const Dims& shape, const Dims& order);

  size_t rank() const { return sizes_.size(); }
  int64_t count() const { return product(sizes_); }
  int64_t size(size_t dim) const { return sizes_[dim]; }
  int64_t inner_size() const { return size(0); }
  int64_t stride(size_t operand, size_t dim = 0) const {
    return strides_[dim * operand_count_ + operand];
  }
  // Whether the operand's strides from `first_dim` outward are multiples of `lanes`.
  bool keeps_alignment(size_t operand, int lanes, size_t first_dim = 0) const;
  // How many of the operand's elements, going along this axis, fall in one memory transaction.
  int64_t locality(size_t operand) const;

  StagedAxis stage(launch::Arguments& arguments) const;

 private:
  size_t operand_count_;
  Dims sizes_;  // innermost first
  SmallVector<int64_t, 32> strides_;
};

// Kernels are specialised for strides of 0, and of 1 in the innermost dimension.
struct StagedStride {
  enum class Kind : uint8_t { Zero, One, Other };
  Kind kind;
  Value value;
};

struct StagedAxis {
  size_t operand_count;
  SmallVector<ir::Divisor, 8> sizes;
  SmallVector<StagedStride, 32> strides;

  size_t rank() const { return sizes.size(); }
  const StagedStride& stride(size_t operand, size_t dim = 0) const {
    return strides[dim * operand_count + operand];
  }
  bool moves(size_t operand) const;

  // Every operand's offset, `steps` further in one dimension.
  Values step(Values offsets, size_t dim, Value steps) const;
  // The same after `index` steps through the dimensions from `first_dim` outward.
  Values advance(Values offsets, Value index, size_t first_dim = 0) const;
};

// Every operand's offset at the origin.
Values origin(const StagedOperands& operands);

// Whether each operand can take `lanes` steps along `along` in one aligned access, or stays in
// place, wherever it is along the `others`.
bool has_aligned_runs(const Operands& operands, int lanes, const Axis& along,
                      std::initializer_list<const Axis*> others = {});

}  // namespace ocl::kernels
