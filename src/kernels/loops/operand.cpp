#include "kernels/loops/operand.h"

namespace ocl::kernels {

using Kind = Operand::Kind;

Operand read(const View& view) {
  return {Kind::Read, view.device, view.buffer(), view.sizes, view.strides};
}

Operand write(const View& view) {
  return {Kind::Write, view.device, view.buffer(), view.sizes, view.strides};
}

Operand scalar(Number value) { return {.kind = Kind::Scalar, .scalar = value}; }

Operand read_or(const std::optional<View>& view, Number otherwise) {
  return view ? read(*view) : scalar(otherwise);
}

Operand write_if(const std::optional<View>& view) { return view ? write(*view) : Operand{}; }

Operand offsets(const Dims& sizes, const Dims& strides, int64_t first) {
  Operand operand = {.kind = Kind::Offsets, .sizes = sizes, .strides = strides, .first = first};
  operand.buffer.extent = std::abs(first);
  for (size_t d = 0; d < sizes.size(); ++d)
    operand.buffer.extent += sizes[d] * std::abs(strides[d]);
  return operand;
}

Operand coordinate(const Dims& sizes, size_t dim) {
  Dims strides(sizes.size(), 0);
  strides[dim] = 1;
  return offsets(sizes, strides);
}

Operand line_starts(const View& view, size_t dim) {
  Dims sizes = view.sizes;
  sizes[dim] = 1;
  return offsets(sizes, view.strides);
}

Operand on_device(int device, Operand operand) {
  operand.device = device;
  return operand;
}

Dims Operands::broadcast_shape() const {
  Dims shape;
  for (const Operand* operand : list_) {
    while (shape.size() < operand->sizes.size()) shape.insert(0, 1);
    int64_t* common = shape.end() - operand->sizes.size();
    for (const int64_t size : operand->sizes) {
      require(size == 1 || *common == 1 || size == *common, "sizes {} and {} do not broadcast",
              size, *common);
      if (size != 1) *common = size;
      ++common;
    }
  }
  return shape;
}

int Operands::device() const {
  int device = -1;
  for (const Operand* operand : list_) {
    if (operand->device < 0) continue;
    require(device < 0 || device == operand->device,
            "Expected all tensors to be on the same device, but found ocl:{} and ocl:{}", device,
            operand->device);
    device = operand->device;
  }
  return device;
}

StagedOperands Operands::stage(launch::Arguments& arguments) const {
  StagedOperands staged;
  arguments(launch::Constant{static_cast<uint16_t>(size())});
  for (const Operand* operand : list_) {
    StagedOperand& it = staged.emplace_back(
        StagedOperand{arguments(operand->kind), operand->buffer.dtype, {}, std::nullopt});
    if (operand->is_memory()) it.value = arguments(operand->buffer);
    if (operand->kind == Kind::Offsets) arguments.record_magnitude(operand->buffer.extent);
    if (operand->kind == Kind::Scalar) {
      it.dtype = arguments(operand->scalar.dtype());
      it.value = arguments(operand->scalar);
    }
    // Only whole tensors skip the parameter: a computed origin may or may not happen to be 0.
    if (arguments(operand->first != 0 || operand->kind == Kind::Offsets)) {
      it.first = arguments(operand->first);
    }
  }
  return staged;
}

}  // namespace ocl::kernels
