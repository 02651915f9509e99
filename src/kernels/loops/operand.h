#pragma once

#include <optional>
#include <span>

#include "kernels/view.h"

namespace ocl::kernels {

// Something that has a value at each point of a loop nest. Shapes broadcast, as in NumPy.
struct Operand {
  enum class Kind : uint8_t { Read, Write, Offsets, Scalar, Absent };

  Kind kind = Kind::Absent;
  int device = -1;
  launch::Buffer buffer = {};
  Dims sizes = {};
  Dims strides = {};
  int64_t first = 0;  // the offset at the origin
  Number scalar = {};

  bool is_memory() const { return kind == Kind::Read || kind == Kind::Write; }
  bool is_strided() const { return is_memory() || kind == Kind::Offsets; }
  // In dimension `dim` of a nest of `rank` dimensions; 0 where it is broadcast.
  int64_t stride(size_t dim, size_t rank) const {
    if (dim + sizes.size() < rank) return 0;
    const size_t own = dim + sizes.size() - rank;
    return sizes[own] == 1 ? 0 : strides[own];
  }
};

Operand read(const View& view);
// Can be read as well.
Operand write(const View& view);
Operand scalar(Number value);
Operand read_or(const std::optional<View>& view, Number otherwise);
// Stores to an absent operand are dropped, with whatever only they needed.
Operand write_if(const std::optional<View>& view);

// An operand without memory, whose value is first + the sum of coordinate * stride. It gives a body
// its position while leaving the schedule free to reorder and merge loops.
Operand offsets(const Dims& sizes, const Dims& strides, int64_t first = 0);
Operand coordinate(const Dims& sizes, size_t dim);
// Where each line of `view` along `dim` starts.
Operand line_starts(const View& view, size_t dim);

// Names the device of a nest that reaches all its memory through buffers.
Operand on_device(int device, Operand operand);

struct StagedOperand {
  Operand::Kind kind;
  DType dtype;
  Value value;  // the buffer or the scalar
  std::optional<Value> first;
};
using StagedOperands = SmallVector<StagedOperand, 8>;

// Refers to the operands of one launch.
class Operands {
 public:
  int add(const Operand& operand) {
    list_.push_back(&operand);
    return static_cast<int>(list_.size() - 1);
  }
  size_t size() const { return list_.size(); }
  const Operand& operator[](size_t i) const { return *list_[i]; }

  Dims broadcast_shape() const;
  // The one device that their memory is on.
  int device() const;

  StagedOperands stage(launch::Arguments& arguments) const;

 private:
  SmallVector<const Operand*, 12> list_;
};

}  // namespace ocl::kernels
